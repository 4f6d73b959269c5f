package ledger

import (
	"encoding/json"

	"github.com/tidwall/gjson"
)

// Facts is what a written row knows of its write, beyond its columns. An earlier release's row has none.
type Facts struct {
	// Inputs holds a fingerprint of each input that is read by time, by the input's ID.
	Inputs map[string]Fingerprint `json:"inputs,omitempty"`
	// Upstream identifies the views and functions that the SELECT went through.
	Upstream string `json:"upstream,omitempty"`
	// Views identifies those views as the warehouse had them, where it tells.
	Views string `json:"views,omitempty"`
	// Same is set where the rows came out as they were.
	Same bool `json:"same,omitempty"`
	// Adopted is set where the window had rows that the ledger did not know of.
	Adopted bool `json:"adopted,omitempty"`
	// Away is set where the window may rightly have none of the rows.
	Away bool `json:"away,omitempty"`
	// Kept is set where the rows were left as they stood, and so bear an earlier run's stamp.
	Kept bool `json:"kept,omitempty"`
}

// Fingerprint sums up the rows of an input that a partition reads.
type Fingerprint struct {
	// Of identifies how the rows were chosen. Two fingerprints compare only if it is the same.
	Of   string `json:"of"`
	Rows int64  `json:"rows"`
	// First is the time of the oldest row, in Unix seconds.
	First int64 `json:"first,omitempty"`
	// EarlyRows counts the oldest rows, up to EarlyEnd, where all earlier time is read. A purge of them hardly shows in Rows.
	EarlyRows int64 `json:"early_rows,omitempty"`
	EarlyEnd  int64 `json:"early_end,omitempty"`
	// Hash stands for the rows' content, as far as the warehouse's Scheme sees it. It is "" where they were only counted.
	Scheme string `json:"scheme,omitempty"`
	Hash   string `json:"hash,omitempty"`
}

// Detail returns the facts as a written row holds them.
func (f Facts) Detail() string {
	text, _ := json.Marshal(f) // it holds only text, numbers and booleans
	return string(text)
}

// Facts returns those of a written row.
func (e *Entry) Facts() (facts Facts) {
	if e.Detail != "" {
		_ = json.Unmarshal([]byte(e.Detail), &facts) // without them, the partition cannot be judged by its inputs
	}
	return facts
}

// Brief is Facts without the inputs, and quick enough for years of rows.
func (e *Entry) Brief() (facts Facts) {
	for key, value := range gjson.Parse(e.Detail).All() {
		switch key.Str {
		case "upstream":
			facts.Upstream = value.Str
		case "same":
			facts.Same = true
		case "adopted":
			facts.Adopted = true
		case "away":
			facts.Away = true
		case "kept":
			facts.Kept = true
		}
	}
	return facts
}
