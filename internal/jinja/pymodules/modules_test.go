package pymodules

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/dbtpart/dbtpart/internal/jinja"
)

var (
	update = flag.Bool("update", false, "record Python's answers again")
	seed   = flag.Uint64("seed", 2, "of the expressions for live Python")
	cases  = flag.Int("cases", 3000, "how many expressions live Python gets")
)

const (
	recording     = "testdata/python.jsonl"
	localZoneName = "America/New_York"
)

type fixedClock time.Time

func (c fixedClock) Now() time.Time { return time.Time(c) }

var clock = sync.OnceValue(func() Clock {
	local, _ := time.LoadLocation(localZoneName)
	return fixedClock(time.Date(2024, 3, 1, 2, 3, 4, 5678, time.UTC).In(local))
})

// shortNames are the modules and datetime's classes.
type shortNames struct{}

func (shortNames) Lookup(_ *jinja.Thread, name string) (jinja.Value, error) {
	if name == "modules" {
		return Modules(), nil
	}
	if class, ok := datetimeModule.members[name]; ok {
		return class, nil
	}
	return modules.members[name], nil
}

// evaluate returns the repr of an expression.
func evaluate(host any, expression string) (string, error) {
	template, err := jinja.Parse("case", "{{ ["+expression+"] }}", jinja.Options{})
	if err != nil {
		return "", err
	}
	text, err := template.Render(jinja.NewThread(host), shortNames{})
	return strings.TrimSuffix(strings.TrimPrefix(text, "["), "]"), err
}

func kindOf(err error) string {
	if e, ok := errors.AsType[*jinja.Error](err); ok {
		return e.Kind
	}
	return ""
}

func askPython(t *testing.T, expressions []string) []byte {
	if exec.Command("python3", "-c", "import jinja2, pytz").Run() != nil {
		t.Skip("needs python3 with jinja2 and pytz on PATH")
	}
	input, err := json.Marshal(expressions)
	if err != nil {
		t.Fatal(err)
	}
	python := exec.Command("python3", "testdata/ask_python.py")
	python.Env, python.Stdin, python.Stderr = append(os.Environ(), "TZ="+localZoneName), bytes.NewReader(input), os.Stderr
	answers, err := python.Output()
	if err != nil {
		t.Fatal(err)
	}
	return answers
}

func checkAnswers(t *testing.T, answers []byte) {
	var equal, raised, unsupported int
	for line := range bytes.Lines(answers) {
		var answer [2]*string
		if err := json.Unmarshal(line, &answer); err != nil {
			t.Fatal(err)
		}
		expression, want := *answer[0], answer[1]
		switch got, err := evaluate(clock(), expression); {
		case want == nil && err != nil:
			raised++
		case want == nil:
			t.Errorf("%s\ngot %s, but Python raises", expression, got)
		case kindOf(err) == jinja.KindUnsupported:
			unsupported++
		case err != nil || got != *want:
			t.Errorf("%s\ngot  %s, %v\nwant %s", expression, got, err, *want)
		default:
			equal++
		}
	}
	t.Logf("%d equal, %d errors in both, %d unsupported", equal, raised, unsupported)
	if unsupported*8 >= equal {
		t.Error("too much is unsupported")
	}
}

func TestAgainstRecordedPython(t *testing.T) {
	if *update {
		if err := os.WriteFile(recording, askPython(t, expressions(1, 1500)), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	answers, err := os.ReadFile(recording)
	if err != nil {
		t.Fatal(err)
	}
	checkAnswers(t, answers)
}

func TestAgainstLivePython(t *testing.T) {
	checkAnswers(t, askPython(t, expressions(*seed, *cases)))
}

func TestClock(t *testing.T) {
	for expression, want := range map[string]string{
		"datetime.now()":                     "datetime.datetime(2024, 2, 29, 21, 3, 4, 5)",
		"datetime.utcnow()":                  "datetime.datetime(2024, 3, 1, 2, 3, 4, 5)",
		"datetime.now(pytz.utc).isoformat()": "'2024-03-01T02:03:04.000005+00:00'",
		"date.today()":                       "datetime.date(2024, 2, 29)",
		"datetime(1970, 1, 1).timestamp()":   "18000.0",
	} {
		if got, err := evaluate(clock(), expression); got != want || err != nil {
			t.Errorf("%s: got %s, %v; want %s", expression, got, err, want)
		}
		if _, err := evaluate(nil, expression); kindOf(err) != jinja.KindUnsupported {
			t.Errorf("%s without a clock: got %v", expression, err)
		}
	}
}

func TestRefusals(t *testing.T) {
	for expression, want := range map[string]string{
		"modules.re.update({'a': 1})":                                      jinja.KindUnsupported,
		"pytz.all_timezones":                                               jinja.KindUnsupported,
		"pytz.timezone('Local')":                                           jinja.KindUnsupported,
		"pytz.timezone('../zoneinfo/UTC')":                                 jinja.KindUnsupported,
		"pytz.timezone('Europe/Paris').localize(datetime(2040, 7, 1))":     jinja.KindUnsupported,
		"datetime(2024, 1, 2, tzinfo=pytz.timezone('Europe/Oslo'))":        jinja.KindUnsupported,
		"datetime.fromisoformat('2024-W41-012018')":                        jinja.KindUnsupported,
		"re.findall('([^a]+|b)+?.(?!c)', 'b')":                             jinja.KindUnsupported,
		"re.match('(?i)s', 'ſ')":                                           jinja.KindUnsupported,
		"re.compile('(' * 5000)":                                           jinja.KindUnsupported,
		"re.match('(a|aa)+(a|aa)+\\\\1b', 'a' * 200)":                      jinja.KindLimit,
		"re.sub('', 'x' * 100000, 'y' * 100000)":                           jinja.KindLimit,
		"itertools.count()|list":                                           jinja.KindLimit,
		"itertools.product('ab', repeat=10**12)":                           jinja.KindLimit,
		"itertools.islice(itertools.repeat(1), 10**15, none)|first":        jinja.KindLimit,
		"pytz.timezone('Europe/Paris').utcoffset(datetime(2024,3,31,2,1))": "NonExistentTimeError",
	} {
		if got, err := evaluate(nil, expression); kindOf(err) != want {
			t.Errorf("%s: got %.40s, %v; want %s", expression, got, err, want)
		}
	}
}

func TestGoValues(t *testing.T) {
	parsed, err := parseTime("2024-01-02T03:04+0530", "%Y-%m-%dT%H:%M%z")
	if err != nil {
		t.Fatal(err)
	}
	at := parsed.instant().asTime().In(time.FixedZone("", int(parsed.zone.offset/second)))
	got, _ := jinja.Repr(jinja.Tuple{UTCDateTime(at), NaiveDateTime(at), Date(at)})
	if want := "(datetime.datetime(2024, 1, 1, 21, 34, tzinfo=<UTC>), datetime.datetime(2024, 1, 2, 3, 4), datetime.date(2024, 1, 2))"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if got, err := parsed.strftime("%F %-H %z"); got != "2024-01-02 3 +0530" || err != nil {
		t.Errorf("got %s, %v", got, err)
	}
}

func FuzzTexts(f *testing.F) {
	f.Add("%Y-%m-%d %z", "2024-01-02 +01:00")
	f.Add(`(?P<a>[\w-]+)\1{2,}`, `\g<a>\101`)
	f.Fuzz(func(t *testing.T, format, text string) {
		th, texts := jinja.NewThread(nil), []jinja.Value{jinja.Str(format), jinja.Str(text), jinja.Str(text)}
		_, parseErr := parseTime(text, format)
		_, formatErr := moment{wall: wallOf(clock().Now()), zone: timezoneOf(clock().Now()), kind: datetimeKind}.strftime(format)
		_, isoErr := datetimeKind.fromisoformat(th, jinja.Args{Positional: texts[2:]})
		_, subErr := th.Call(reModule.members["sub"], jinja.Args{Positional: texts})
		for _, err := range []error{parseErr, formatErr, isoErr, subErr} {
			if err != nil && kindOf(err) == "" {
				t.Errorf("an error without a kind: %v", err)
			}
		}
	})
}

func BenchmarkPartitionArithmetic(b *testing.B) {
	const source = `{% set start = datetime.strptime('2024-01-02T10:00', '%Y-%m-%dT%H:%M') %}
		{{ (start - timedelta(hours=3)).strftime('%Y-%m-%d %H:%M:%S') }} {{ start.isoformat() }}`
	template, err := jinja.Parse("model", source, jinja.Options{})
	if err != nil {
		b.Fatal(err)
	}
	b.ReportAllocs()
	for b.Loop() {
		if _, err := template.Render(jinja.NewThread(nil), shortNames{}); err != nil {
			b.Fatal(err)
		}
	}
}
