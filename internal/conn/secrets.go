package conn

import (
	"cmp"
	"context"
	"errors"
	"os"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/dbtpart/dbtpart/internal/jinja"
	"github.com/dbtpart/dbtpart/manifest"
)

// Secrets are what a target logs in with, longest first, since one may hold another.
type Secrets []secret

type secret struct {
	text string
	// public is set for one that is also a name in plain sight, as where the user is the password too.
	// Masking that name would garble messages, and tell their reader the password.
	public bool
}

// passwordPlace matches the text before a password: a key, or the user of a URL.
var passwordPlace = regexp.MustCompile(`(?i)((pass|password|pwd|token|secret)["']?\s*[=: ]\s*["']?|://[^/:@\s]*:)$`)

func (t Target) publicNames() []string {
	output := t.Output
	names := []string{"dbt", t.Connector.Spec.Name}
	if output == nil {
		return names
	}
	for _, key := range []string{"type", "user"} {
		value, _ := output.Public(key)
		if name, ok := value.(jinja.Str); ok {
			names = append(names, string(name))
		}
	}
	return append(names, output.Name)
}

// Secrets returns those of the target's profile and of its drivers' variables.
func (t Target) Secrets() Secrets {
	var all []string
	for _, name := range t.Connector.SecretVariables {
		all = append(all, os.Getenv(name))
	}
	if t.Output != nil {
		all = append(all, t.Output.Secrets()...)
	}
	all = slices.DeleteFunc(all, func(secret string) bool { return strings.TrimSpace(secret) == "" })
	slices.SortFunc(all, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	found, public := make(Secrets, len(all)), t.publicNames()
	for i, text := range all {
		found[i] = secret{text, slices.Contains(public, text)}
	}
	return found
}

// A shorter password, such as "x" or "dbt", occurs inside other words by chance. Masking it
// there would garble the message, and so give the password away.
const distinctiveLength = 6

// Mask hides the secrets in a text.
func (s Secrets) Mask(text string) string {
	text = manifest.Scrub(text)
	for _, secret := range s {
		var masked strings.Builder
		pieces := strings.Split(text, secret.text)
		for i, piece := range pieces[:len(pieces)-1] {
			before, _ := utf8.DecodeLastRuneInString(piece)
			after, _ := utf8.DecodeRuneInString(pieces[i+1])
			masked.WriteString(piece)
			inWord := len(secret.text) < distinctiveLength && (unicode.IsLetter(before) || unicode.IsLetter(after))
			if inWord || (secret.public && !passwordPlace.MatchString(masked.String())) {
				masked.WriteString(secret.text)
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

func (s Secrets) redact(err error) error {
	if err == nil {
		return nil
	}
	return redactedError{s.Mask(err.Error()), err}
}

// Report is redact, but gives the context's error for a call that was cancelled.
func (s Secrets) Report(ctx context.Context, err error) error {
	if err != nil && ctx.Err() != nil {
		return ctx.Err()
	}
	return s.redact(err)
}
