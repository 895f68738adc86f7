// Virtual functions are instantiated only with their table, at a program's end. Naming the dearest ones here
// makes them wait with the other templates. An explicit instantiation may name private members.
namespace std::__format {
template <auto...> struct __precompiled {};
template <class _Char> using __scanner_of = _Formatting_scanner<_Sink_iter<_Char>, _Char>;
template struct __precompiled<&__scanner_of<char>::_M_format_arg, &__scanner_of<wchar_t>::_M_format_arg,
                              &_Iter_sink<char, _Sink_iter<char>>::_M_overflow,
                              &_Iter_sink<wchar_t, _Sink_iter<wchar_t>>::_M_overflow,
                              &_Seq_sink<string>::_M_overflow, &_Seq_sink<wstring>::_M_overflow,
                              &_Seq_sink<string>::_M_reserve, &_Seq_sink<wstring>::_M_reserve>;
}
