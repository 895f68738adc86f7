<!DOCTYPE a><testsuite><testcase classname="a" name="b"><skipped/><failure/></testcase></testsuite>
