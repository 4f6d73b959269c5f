package connection

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/dbtpart/dbtpart/manifest"
)

// secrets are what a target logs in with, longest first, since one may hold another.
type secrets []string

func secretsOf(output *manifest.Output) secrets {
	all := []string{os.Getenv("PGPASSWORD"), os.Getenv("PGSSLPASSWORD"), os.Getenv("motherduck_token"), os.Getenv("MOTHERDUCK_TOKEN")}
	if output != nil {
		all = append(all, output.Secrets()...)
	}
	all = slices.DeleteFunc(all, func(secret string) bool { return strings.TrimSpace(secret) == "" })
	slices.SortFunc(all, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	return all
}

// A shorter password, such as "x" or "dbt", occurs inside other words by chance. Masking it
// there would garble the message, and so give the password away.
const distinctiveLength = 6

func (s secrets) mask(text string) string {
	text = manifest.Scrub(text)
	for _, secret := range s {
		var masked strings.Builder
		pieces := strings.Split(text, secret)
		for i, piece := range pieces[:len(pieces)-1] {
			before, _ := utf8.DecodeLastRuneInString(piece)
			after, _ := utf8.DecodeRuneInString(pieces[i+1])
			masked.WriteString(piece)
			if len(secret) < distinctiveLength && (unicode.IsLetter(before) || unicode.IsLetter(after)) {
				masked.WriteString(secret)
			} else {
				masked.WriteString(manifest.Masked)
			}
		}
		text = masked.String() + pieces[len(pieces)-1]
	}
	return text
}

// redactedError answers errors.Is, but does not unwrap to text that holds a secret.
type redactedError struct {
	text  string
	cause error
}

func (e redactedError) Error() string        { return e.text }
func (e redactedError) Is(target error) bool { return errors.Is(e.cause, target) }

func (s secrets) redact(err error) error {
	if err == nil {
		return nil
	}
	return redactedError{s.mask(err.Error()), err}
}

// report is redact, but gives the context's error for a call that was cancelled.
func (s secrets) report(ctx context.Context, err error) error {
	if err != nil && ctx.Err() != nil {
		return ctx.Err()
	}
	return s.redact(err)
}
