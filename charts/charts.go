// Package charts embeds the Helm chart from which every install is made.
package charts

import "embed"

// FS holds the chart, under croft/.
//
//go:embed all:croft
var FS embed.FS
