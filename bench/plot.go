package bench

import (
	"bufio"
	"fmt"
	"html"
	"io"
	"math"
	"slices"
	"time"
)

const (
	panelWidth, panelHeight = 440, 250
	plotColumns             = 2
	legendHeight            = 30
	// The axes lie this far inside a panel.
	insetLeft, insetRight, insetTop, insetBottom = 60, 25, 30, 35
	lastPlotted                                  = 99.9
)

// palette is Okabe and Ito's, which colour-blind readers can tell apart.
var palette = []string{"#999999", "#009e73", "#0072b2", "#d55e00", "#cc79a7", "#e69f00", "#56b4e9"}

// WritePlot draws each trial's latency by percentile as SVG. Both axes are
// logarithmic, so the tail gets as much room as the median.
func (r *Report) WritePlot(w io.Writer) error {
	var targets []string
	for _, t := range r.run.Trials {
		for _, res := range t.Results {
			if !slices.Contains(targets, res.Target) {
				targets = append(targets, res.Target)
			}
		}
	}
	colour := func(target string) string { return palette[slices.Index(targets, target)%len(palette)] }

	out := bufio.NewWriter(w)
	width, height := panelWidth*plotColumns, legendHeight+panelHeight*((len(r.run.Trials)+plotColumns-1)/plotColumns)
	fmt.Fprintf(out, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="11">`+"\n", width, height)
	fmt.Fprintln(out, `<title>Latency by percentile</title><rect width="100%" height="100%" fill="white"/>`)
	for i, target := range targets {
		fmt.Fprintf(out, `<text x="%d" y="20" font-size="13" fill="%s">━ %s</text>`+"\n",
			insetLeft+i*(width-insetLeft)/len(targets), colour(target), html.EscapeString(target))
	}
	for i, t := range r.run.Trials {
		fmt.Fprintf(out, `<g transform="translate(%d %d)">`+"\n", i%plotColumns*panelWidth, legendHeight+i/plotColumns*panelHeight)
		t.plot(out, colour)
		fmt.Fprintln(out, "</g>")
	}
	fmt.Fprintln(out, "</svg>")
	return out.Flush()
}

func (t trial) plot(out io.Writer, colour func(target string) string) {
	fmt.Fprintf(out, `<text x="%d" y="20" font-weight="bold">%s</text>`+"\n", insetLeft, html.EscapeString(t.title()))
	low, high := math.Inf(1), math.Inf(-1) // powers of ten of microseconds
	for _, r := range t.Results {
		if len(r.Latency) > 0 {
			low = min(low, math.Floor(math.Log10(max(1, r.Latency[0].Micros))))
			high = max(high, math.Floor(math.Log10(max(1, r.Latency.at(lastPlotted))))+1)
		}
	}
	x := func(percentile float64) float64 {
		return insetLeft + (panelWidth-insetLeft-insetRight)*math.Log(1-percentile/100)/math.Log(1-lastPlotted/100)
	}
	y := func(power float64) float64 {
		return insetTop + (panelHeight-insetTop-insetBottom)*(high-power)/(high-low)
	}
	for power := low; power <= high; power++ {
		fmt.Fprintf(out, `<path d="M%d %.1fH%d" stroke="#ddd"/><text x="%d" y="%.1f" text-anchor="end">%s</text>`+"\n",
			insetLeft, y(power), panelWidth-insetRight, insetLeft-6, y(power)+4, time.Duration(math.Pow(10, power))*time.Microsecond)
	}
	for _, p := range []float64{50, 90, 99, lastPlotted} {
		fmt.Fprintf(out, `<path d="M%.1f %dV%d" stroke="#ddd"/><text x="%.1[1]f" y="%[4]d" text-anchor="middle">P%g</text>`+"\n",
			x(p), insetTop, panelHeight-insetBottom, panelHeight-insetBottom+15, p)
	}
	for _, r := range t.Results {
		fmt.Fprintf(out, `<polyline fill="none" stroke-width="2" stroke="%s" points="`, colour(r.Target))
		for _, p := range r.Latency {
			if p.Percentile <= lastPlotted {
				fmt.Fprintf(out, "%.1f,%.1f ", x(p.Percentile), y(math.Log10(max(1, p.Micros))))
			}
		}
		fmt.Fprintln(out, `"/>`)
	}
}
