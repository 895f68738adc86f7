// Prints how many different words stdin has.
use std::collections::HashSet;
use std::io;

fn main() {
    let text = io::read_to_string(io::stdin()).unwrap();
    println!("{}", text.split_whitespace().collect::<HashSet<_>>().len());
}
