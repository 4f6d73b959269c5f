package sqltext

var ErrTooManyTokens = errTooManyTokens
