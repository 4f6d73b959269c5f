package dbtcli

import (
	"errors"
	"fmt"
	"os/exec"
	"sync"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

// processGroup is a job object, whose processes Windows kills when its last handle closes.
type processGroup struct {
	job    windows.Handle
	closed sync.Once
}

func startInGroup(cmd *exec.Cmd) (*processGroup, error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, fmt.Errorf("cannot make the job that watches over dbt: %w", err)
	}
	group := &processGroup{job: job}
	if err := group.start(cmd); err != nil {
		group.kill()
		return nil, fmt.Errorf("cannot start dbt: %w", err)
	}
	return group, nil
}

var resumeProcess = windows.NewLazySystemDLL("ntdll.dll").NewProc("NtResumeProcess")

func (g *processGroup) start(cmd *exec.Cmd) error {
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	_, err := windows.SetInformationJobObject(g.job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	if err != nil {
		return err
	}
	// dbt.exe only launches Python, which must not start before the job holds its parent.
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_SUSPENDED}
	if err := cmd.Start(); err != nil {
		return err
	}
	if err = g.adopt(uint32(cmd.Process.Pid)); err != nil {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	}
	return err
}

func (g *processGroup) adopt(pid uint32) error {
	handle, err := windows.OpenProcess(windows.PROCESS_SET_QUOTA|windows.PROCESS_TERMINATE|windows.PROCESS_SUSPEND_RESUME, false, pid)
	if err != nil {
		return err
	}
	defer syscall.CloseHandle(syscall.Handle(handle)) //nolint:errcheck // nothing depends on it
	if err := windows.AssignProcessToJobObject(g.job, handle); err != nil {
		return err
	}
	if status, _, _ := resumeProcess.Call(uintptr(handle)); status != 0 {
		return windows.NTStatus(status)
	}
	return nil
}

// interrupt has nothing to do: dbt shares the console, so the user's Ctrl-C has reached it, and
// Windows cannot send one to a single process.
func (g *processGroup) interrupt() {}

func (g *processGroup) kill() { g.closed.Do(func() { _ = windows.CloseHandle(g.job) }) }

func makeFIFO(string) error { return errors.ErrUnsupported }
