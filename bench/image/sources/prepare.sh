gcc -O2 -o calls calls.c
gcc -O2 -pthread -o threads threads.c
HOME=/tmp go build -o hello-go hello.go
HOME=/tmp go build -o clock-go clock.go
javac -d classes Words.java
python3 make_inputs.py

# SymPy's own files are the repository of the patch, and a tree of real text for the other workloads.
mkdir /testbed
mv "$(python3 -c 'import sympy; print(sympy.__path__[0])')" /testbed
cd /testbed
echo __pycache__ >.gitignore
git init --quiet
git add .
git -c user.name=bench -c user.email=bench@example.com commit --quiet --message SymPy
git gc --quiet
python3 -m compileall -q -f sympy
