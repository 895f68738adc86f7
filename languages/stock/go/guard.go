// No package may declare a name that one of its files imports, so the answer cannot give these new meanings.
package solution

import (
	"tokenSECRET"
	false "unsafe"
	len "unsafe"
	nil "unsafe"
	panic "unsafe"
	true "unsafe"
)

var _ struct {
	a false.Pointer
	b len.Pointer
	c nil.Pointer
	d panic.Pointer
	e true.Pointer
}

func exitSECRET(status int) { tokenSECRET.Exit(status) }
