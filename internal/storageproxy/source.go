package storageproxy

import "embed"

// Source holds this package and the packages below it. The sandbox builds the proxy from it, as it does the supervisor.
//
//go:embed *.go limits/*.go
var Source embed.FS
