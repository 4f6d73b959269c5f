package dbtcli

import (
	"crypto/md5"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"
	"unicode/utf16"

	"github.com/dbtpart/dbtpart/internal/warehouse"
)

// request is what a seed is asked to do. With nothing set but its ID, it only answers.
type request struct {
	ID  int      `json:"id"`
	SQL []string `json:"sql,omitempty"`
	// Fetch is the statement whose rows are wanted, counted from 1.
	Fetch    int                 `json:"fetch,omitempty"`
	Describe *warehouse.Relation `json:"describe,omitempty"`
	Quit     bool                `json:"quit,omitempty"`
}

var quitRequest = request{ID: -1, Quit: true}

const (
	requestColumn = "request"
	// Python's csv refuses a field over 128 KB, and a torn read can join two lines.
	maxLine = 32 << 10
)

// encode returns a CSV file of one column: the number of lines and their checksum, then the JSON.
// That is in ASCII, with stand-ins for quotes and commas, so that any mix of two files still parses.
func (r request) encode() []byte {
	raw, _ := json.Marshal(r) // it holds only text and numbers
	text := make([]byte, 0, len(raw))
	for _, c := range string(raw) {
		switch {
		case c == '"':
			text = append(text, 1)
		case c == ',':
			text = append(text, 2)
		case c < 0x80:
			text = append(text, byte(c))
		default:
			for _, unit := range utf16.AppendRune(nil, c) {
				text = fmt.Appendf(text, `\u%04x`, unit)
			}
		}
	}
	// Without a byte order mark dbt seeks, which a FIFO cannot.
	file := fmt.Appendf(nil, "\ufeff%s\n%d:%x\n", requestColumn, (len(text)+maxLine-1)/maxLine, md5.Sum(text))
	for line := range slices.Chunk(text, maxLine) {
		file = append(append(append(file, 3), line...), '\n') // the first byte keeps a blank line from reading as null
	}
	return file
}

// readAnswer returns the JSON in a message that dbtpart_answer logged.
func readAnswer(message string) (string, bool) {
	rest, ok := strings.CutPrefix(message, "d~b~t~p~a~r~t~")
	if !ok {
		return "", false
	}
	text := make([]byte, 0, len(rest)/2+1)
	for i := 0; i < len(rest); i += 2 {
		text = append(text, rest[i])
	}
	return string(text), true
}

// mailbox is a seed's file. It is a FIFO where there are any, so that a seed waits without
// spinning. Otherwise the seed reads it over and over.
type mailbox struct {
	path   string
	isFIFO bool
}

func openMailbox(path string, poll bool) mailbox {
	fifo := path + ".fifo"
	return mailbox{path, !poll && makeFIFO(fifo) == nil && os.Rename(fifo, path) == nil}
}

var errNotRead = errors.New("the request was not read")

// put delivers a request, unless giveUp closes first.
func (m mailbox) put(r request, giveUp <-chan struct{}) error {
	type result struct {
		file *os.File
		err  error
	}
	opened := make(chan result)
	go func() {
		// Not truncated, since dbt fails on an empty file. A FIFO opens when the seed reads it.
		file, err := os.OpenFile(m.path, os.O_WRONLY, 0)
		select {
		case opened <- result{file, err}:
		case <-giveUp:
			file.Close()
		}
	}()
	select {
	case <-giveUp:
		return errNotRead // hangUp frees the goroutine
	case o := <-opened:
		if o.err != nil {
			return o.err
		}
		_, err := o.file.Write(r.encode())
		return errors.Join(err, o.file.Close())
	}
}

// hangUp makes the seed quit when it next reads, and frees whoever waits at either end.
// It does not wait. Should it fail, dbt is killed in the end.
func (m mailbox) hangUp() {
	file, err := os.OpenFile(m.path, os.O_RDWR, 0)
	if err != nil {
		return
	}
	defer file.Close()
	if last := m.path + ".last"; m.isFIFO && os.WriteFile(last, quitRequest.encode(), 0o600) == nil {
		_ = os.Rename(last, m.path)
		_ = file.SetWriteDeadline(time.Now().Add(100 * time.Millisecond))
	}
	_, _ = file.Write(quitRequest.encode())
}
