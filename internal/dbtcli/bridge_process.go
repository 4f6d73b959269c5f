package dbtcli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"

	"github.com/dbtpart/dbtpart/internal/conn"
)

// bridgeProcess is one `dbt seed`. Each of its threads runs one seed at a time.
type bridgeProcess struct {
	*process
	bridge *bridge
	dir    string
	idle   chan *seed
	// loggingIn is set between parsing and the first seed, when some adapters log in.
	loggingIn atomic.Bool
	failure   complaints // readable once the process is done

	mu       sync.Mutex
	seeds    map[string]*seed // by thread
	stopping bool
	stopOnce sync.Once

	// canceller is the session that cancels the queries of the others.
	canceller   *seed
	cancellerMu sync.Mutex

	// Under the bridge's lock: the sessions that are open, and that ever were.
	open, used int
}

// seed is a running seed, for one goroutine at a time.
type seed struct {
	mailbox mailbox
	lastID  int
	replies chan reply
	// next gets the seed that takes over its thread, by when dbt has released its connection.
	next  chan *seed
	ended bool
}

type reply struct {
	rows []conn.Row
	err  error
}

func startBridgeProcess(b *bridge) (p *bridgeProcess, err error) {
	threads := b.Sessions + 1 // one for the canceller
	p = &bridgeProcess{bridge: b, idle: make(chan *seed, threads), seeds: map[string]*seed{}}
	if p.dir, err = os.MkdirTemp("", "dbtpart-bridge-"); err != nil {
		return nil, err
	}
	p.dir = conn.Absolute(p.dir)
	// Each session uses up a seed, and each thread must always have one more to go on to.
	args, err := writeBridgeProject(p.dir, b.Target, b.lifetimeSessions+threads, threads)
	if err == nil {
		// A warning about the project of the bridge is not the user's to mend.
		env := map[string]string{"DBT_WARN_ERROR": "", "DBT_WARN_ERROR_OPTIONS": "", "DBT_ENGINE_WARN_ERROR": "", "DBT_ENGINE_WARN_ERROR_OPTIONS": ""}
		p.process, err = Dbt{b.Target}.start(args, env, p.read)
	}
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(p.dir))
	}
	return p, nil
}

func (p *bridgeProcess) read(line string) {
	e := readEvent(line)
	answer, isAnswer := readAnswer(e.message)
	switch {
	case isAnswer:
		if name := gjson.Get(answer, "ready"); name.Exists() {
			p.welcome(e.thread, name.Str)
		} else {
			p.deliver(e.thread, reply{rows: rowsOf(gjson.Get(answer, "rows"))})
		}
	case e.name == "LogSeedResult":
		message := withoutSeedName(e.data.Get("result_message").Str)
		if !p.deliver(e.thread, reply{err: p.bridge.Explain(errors.New(message))}) {
			p.failure.note(event{level: "error", message: message})
		}
	case e.name == "FoundStats", e.name == "LogStartLine":
		p.loggingIn.Store(e.name == "FoundStats")
	case e.level == "" && strings.Contains(line, "https://") && !pythonWarning.MatchString(line) && p.bridge.Notice != nil:
		p.bridge.Notice(p.bridge.Secrets().Mask(line))
	case e.name != "RunResultError": // dbt's summary repeats what the sessions were told
		p.failure.note(e)
	}
}

var pythonWarning = regexp.MustCompile(`\.py:\d+: \w*Warning: `)

func rowsOf(answer gjson.Result) (rows []conn.Row) {
	for cells := range answer.Values() {
		var row conn.Row
		for cell := range cells.Values() {
			if cell.IsArray() { // marks a number
				row = append(row, conn.Value{Text: conn.PlainNumber(cell.Get("0").Str)})
			} else {
				row = append(row, conn.Value{Text: cell.Str, Null: cell.Type == gjson.Null})
			}
		}
		rows = append(rows, row)
	}
	return rows
}

var seedMention = regexp.MustCompile(`(?m)^.* Error in seed dbtpart_\d+ .*\n|^ *> (in|called by) (macro|seed) .*$|^  `)

func withoutSeedName(message string) string {
	return shorten(seedMention.ReplaceAllString(message, ""))
}

func (p *bridgeProcess) welcome(thread, name string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	s := &seed{replies: make(chan reply, 2), next: make(chan *seed, 1)}
	s.mailbox = openMailbox(filepath.Join(p.dir, "seeds", filepath.Base(name)+".csv"), p.bridge.poll || p.stopping)
	before := p.seeds[thread]
	p.seeds[thread] = s
	switch {
	case p.stopping:
		s.mailbox.hangUp()
	case before != nil:
		before.next <- s
	default:
		p.idle <- s
	}
}

func (p *bridgeProcess) deliver(thread string, r reply) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	s := p.seeds[thread]
	if s != nil {
		select {
		case s.replies <- r:
		default: // nobody asked
		}
	}
	return s != nil
}

func (p *bridgeProcess) isStopping() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	select {
	case <-p.done:
		return true
	default:
		return p.stopping
	}
}

// gone explains a process that is done.
func (p *bridgeProcess) gone() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.stopping {
		return errors.New("the connection through dbt was closed, to cancel another session's query")
	}
	return p.bridge.Explain(fmt.Errorf("the connection through dbt ended: %s", p.failure.text(p.err)))
}

var errNoAnswer = errors.New("dbt does not answer; connecting through dbt needs dbt Core 1.5 to 1.x, so set DBTPART_DBT to one of those")

// take returns an idle seed that has shown that it hears requests.
func (p *bridgeProcess) take(ctx context.Context) (*seed, error) {
	for deadline := time.After(p.bridge.patience); ; {
		select {
		case s := <-p.idle:
			return s, p.ping(ctx, s)
		case <-p.done:
			return nil, p.gone()
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-deadline:
			if !p.loggingIn.Load() {
				p.stop(false)
				return nil, errNoAnswer
			}
			deadline = time.After(p.bridge.patience)
		}
	}
}

func (p *bridgeProcess) ping(ctx context.Context, s *seed) error {
	limited, cancel := context.WithTimeout(ctx, p.bridge.patience)
	defer cancel()
	_, err := p.call(limited, s, request{}, nil)
	if err != nil && limited.Err() != nil {
		return errNoAnswer
	}
	return err
}

// cancelInterval is how often a cancel is repeated, since one that comes between two statements is lost.
const cancelInterval = 200 * time.Millisecond

// call waits for the answer to a request. Once ctx is cancelled it calls cancel, and if there is
// none or it does not help, it interrupts dbt, which ends every session of the process.
func (p *bridgeProcess) call(ctx context.Context, s *seed, r request, cancel func() error) ([]conn.Row, error) {
	if s.ended {
		return nil, errors.New("the session has ended after an error")
	}
	answered, cancelled := make(chan struct{}), make(chan struct{})
	keep := context.AfterFunc(ctx, func() {
		defer close(cancelled)
		for deadline := time.Now().Add(conn.CancelGrace); ; {
			hopeless := cancel == nil || time.Now().After(deadline) || cancel() != nil
			select {
			case <-answered:
				return
			case <-time.After(cancelInterval):
			}
			if hopeless {
				p.stop(true)
				return
			}
		}
	})
	result := p.exchange(s, r)
	close(answered)
	if !keep() {
		<-cancelled // or it could hit the next query
	}
	s.ended = result.err != nil
	return result.rows, result.err
}

func (p *bridgeProcess) exchange(s *seed, r request) reply {
	s.lastID++
	r.ID = s.lastID
	if p.isStopping() {
		<-p.done
		return reply{err: p.gone()}
	}
	if err := s.mailbox.put(r, p.done); err != nil {
		select {
		case <-p.done:
			return reply{err: p.gone()}
		case <-time.After(time.Second):
			return reply{err: fmt.Errorf("cannot pass a request to dbt: %w", err)}
		}
	}
	select {
	case result := <-s.replies:
		return result
	case <-p.done:
	}
	select {
	case result := <-s.replies:
		return result
	default:
		return reply{err: p.gone()}
	}
}

// cancelWith runs a statement that cancels another session's query.
func (p *bridgeProcess) cancelWith(statement string) (err error) {
	p.cancellerMu.Lock()
	defer p.cancellerMu.Unlock()
	ctx, cancel := context.WithTimeout(context.Background(), conn.CancelGrace)
	defer cancel()
	statements := []string{statement}
	if p.canceller == nil {
		if p.canceller, err = p.take(ctx); err != nil {
			return err
		}
		statements = slices.Concat(p.bridge.Connector.Bridge.Autocommit, statements)
	}
	_, err = p.call(ctx, p.canceller, request{SQL: statements}, nil)
	return err
}

// retire ends a seed, and returns the next one of its thread, or nil if the process is no more.
func (p *bridgeProcess) retire(s *seed) *seed {
	s.mailbox.hangUp()
	select {
	case next := <-s.next:
		return next
	case <-p.done:
	case <-time.After(p.bridge.patience):
		p.stop(false)
	}
	return nil
}

// stop ends the process and removes its project. Gently, dbt first cancels its queries and logs out.
func (p *bridgeProcess) stop(gently bool) {
	p.stopOnce.Do(func() {
		if gently {
			p.group.interrupt()
		} else {
			p.group.kill()
		}
		p.mu.Lock()
		p.stopping = true
		for _, s := range p.seeds {
			s.mailbox.hangUp()
		}
		p.mu.Unlock()
		p.killAfter(conn.CancelGrace)
		_ = os.RemoveAll(p.dir) // it is a temporary folder, and holds no secret
	})
}
