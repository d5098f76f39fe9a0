package cli

import (
	"cmp"
	"runtime/debug"
)

// A release sets these with -ldflags -X.
var version, date string

// buildStamp falls back on what the Go toolchain records, which is all that `go install` leaves.
func buildStamp() (stampedVersion, stampedDate string) {
	var recordedVersion, recordedDate string
	if info, ok := debug.ReadBuildInfo(); ok {
		recordedVersion = info.Main.Version
		for _, setting := range info.Settings {
			if setting.Key == "vcs.time" {
				recordedDate = setting.Value
			}
		}
	}
	return cmp.Or(version, recordedVersion, "unknown"), cmp.Or(date, recordedDate, "unknown")
}
