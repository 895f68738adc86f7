// Prints how many different words stdin has, and the commonest.
#include <bits/stdc++.h>
using namespace std;

int main()
{
    map<string, int> counts;
    for (string word; cin >> word;)
        counts[word]++;
    auto most = max_element(counts.begin(), counts.end(), [](auto &a, auto &b) { return a.second < b.second; });
    cout << counts.size() << ' ' << most->first << '\n';
}
