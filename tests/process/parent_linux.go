package process

import "syscall"

// dieWithParent keeps a test that panics or times out from leaving its servers behind.
func dieWithParent(attr *syscall.SysProcAttr) { attr.Pdeathsig = syscall.SIGKILL }
