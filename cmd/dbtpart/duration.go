package main

import (
	"errors"
	"regexp"
	"strconv"
	"time"
)

// duration is a flag's value: a time.Duration that may start with days.
type duration struct{ time.Duration }

var leadingDays = regexp.MustCompile(`^(\d{1,4})d(\d.*)?$`)

func (d *duration) Set(text string) error {
	days := 0
	if match := leadingDays.FindStringSubmatch(text); match != nil {
		days, _ = strconv.Atoi(match[1])
		text = "0s" + match[2]
	}
	rest, err := time.ParseDuration(text)
	if err != nil {
		return errors.New("write a duration such as 90m, 24h or 2d")
	}
	d.Duration = time.Duration(days)*24*time.Hour + rest
	return nil
}

func (d *duration) Get() any { return d.Duration }
