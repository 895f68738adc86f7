"""The builder's command: python3 -m images.builder RECIPE prints the folder that holds the result."""

import argparse
import sys
from pathlib import Path

from .build import build
from .cache import cache_folder
from .recipes import read_recipes
from .report import BuildError


def main() -> int:
    """Build one recipe."""
    parser = argparse.ArgumentParser(description="Build a recipe, and print the folder of its result.")
    parser.add_argument("recipe")
    parser.add_argument("--images", type=Path, default=Path(__file__).parent.parent, help="holds recipes.ini")
    options = parser.parse_args()
    try:
        recipes = read_recipes(options.images)
        if options.recipe not in recipes:
            parser.error(f"no recipe is called {options.recipe}; there are: {', '.join(recipes)}")
        print(build(recipes[options.recipe], cache_folder()))
    except (BuildError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


if __name__ == "__main__":
    sys.exit(main())
