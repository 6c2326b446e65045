package platform

import (
	"fmt"
	"strings"
	"testing"
)

func TestSlipsAreRefusedWithTheLikelySpelling(t *testing.T) {
	cluster := func(attributes string) string {
		return file(fmt.Sprintf(`<cluster id="c" prefix="n" suffix="" radical="0-3" %s/>`, attributes))
	}
	for attributes, want := range map[string]string{
		`speed="2,5Gf" bw="1GBps" lat="1us"`:                   `speed="2.5Gf"`,
		`speed="2,5Gf, 1,2Gf" bw="1GBps" lat="1us"`:            `speed="2.5Gf,1.2Gf"`,
		`speed="1Gf,5e8" bw="1GBps" lat="1us"`:                 "give each its unit",
		`speed="2,5" bw="1GBps" lat="1us"`:                     `"2Gf"`,
		`speed="1,000Mf" bw="1GBps" lat="1us"`:                 "without commas",
		`speed="2,500,000,000" bw="1GBps" lat="1us"`:           "without commas",
		`speed="2.5" bw="1GBps" lat="1us"`:                     `"2.5Gf"`,
		`speed="1Gf" bw="999" lat="1us"`:                       `"999Gbps"`,
		`speed="1Gf" bw="1GBps" lat="1"`:                       `"1us"`,
		`speed="1Gf" bw="1GBps" lat="1us" bb_bw="10"`:          `"10Gbps"`,
		`speed="1Gf" bw="1GBps" lat="1us" loopback_lat="2"`:    `"2us"`,
		`speed="1Gf" bw="1GBps" lat="1us" limiter_link="12.5"`: `"12.5Gbps"`,
	} {
		_, err := Read(strings.NewReader(cluster(attributes)), "p.xml")
		wantError(t, err, "p.xml:1: ")
		wantError(t, err, want)
	}
	for _, attributes := range []string{
		`speed="2f,5f" bw="10Bps" lat="2s"`,
		`speed="1000,2000" bw="1000" lat="0.9" bb_bw="0"`,
	} {
		mustRead(t, cluster(attributes))
	}
}
