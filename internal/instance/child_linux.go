package instance

import "syscall"

// tiedToParent also keeps a terminal's Ctrl-C from the child, so that the parent can stop its children in order.
func tiedToParent() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true}
}
