package dbtcli

import (
	"time"

	"github.com/dbtpart/dbtpart/internal/conn"
)

// The tests are outside this package, since their helpers import it.

func UsePolling(driver conn.Driver) { driver.(*bridge).poll = true }

func SetLifetimeSessions(driver conn.Driver, n int) { driver.(*bridge).lifetimeSessions = n }

func SetPatience(driver conn.Driver, patience time.Duration) { driver.(*bridge).patience = patience }

func KillFirstProcess(driver conn.Driver) { driver.(*bridge).processes[0].group.kill() }

func ProcessFolders(driver conn.Driver) (folders []string) {
	for _, p := range driver.(*bridge).processes {
		folders = append(folders, p.dir)
	}
	return folders
}

var MakeFIFO = makeFIFO
