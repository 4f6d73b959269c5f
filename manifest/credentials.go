package manifest

import (
	"regexp"

	"github.com/dbtpart/dbtpart/internal/jinja"
)

// Private returns a setting as Plain does, secrets included, or nil if it is
// not set. It is for logging in, and must reach no output.
func (o *Output) Private(key string) (any, error) {
	value, err := o.value(key, true)
	if value == nil || err != nil {
		return nil, err
	}
	return Plain(value)
}

var (
	secretKey     = regexp.MustCompile(`(?i)(^pass|password|passphrase|secret|token|_key|key_id|connection_string)$`)
	passwordInURL = regexp.MustCompile(`(?i)(?:password|pwd|token|secret)\s*=\s*(?:'([^']+)'|([^\s&;]+))|://[^/:@\s]*:([^/\s]+)@`)
)

// Secrets returns the passwords, tokens and keys among the settings, at any depth.
func (o *Output) Secrets() []string {
	var secrets []string
	var collect func(key string, value jinja.Value)
	collect = func(key string, value jinja.Value) {
		switch value := value.(type) {
		case *jinja.Dict:
			for key, item := range value.All() {
				collect(text(key), item)
			}
		case *jinja.List:
			for _, item := range value.Items {
				collect(key, item)
			}
		case jinja.Str, jinja.Int, jinja.Float:
			rendered, _ := o.renderer.render(value, true) // what cannot be rendered cannot leak
			if secretKey.MatchString(key) && text(rendered) != "" {
				secrets = append(secrets, text(rendered))
			}
			for _, match := range passwordInURL.FindAllStringSubmatch(text(rendered), -1) {
				secrets = append(secrets, match[1]+match[2]+match[3])
			}
		}
	}
	collect("", o.settings)
	return secrets
}
