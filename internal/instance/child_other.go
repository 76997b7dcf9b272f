//go:build !linux

package instance

import "syscall"

func tiedToParent() *syscall.SysProcAttr { return nil }
