package conversation

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/model"
	"github.com/belay/belay/session"
)

func (r *rig) saved() int {
	return journal.Get(r.journal, func(tx *journal.Tx) int { return tx.History.Saved() })
}

// readUntilShortened makes calls until one's request has a history that was just cleared or summed up.
func (r *rig) readUntilShortened() {
	r.t.Helper()
	for before, tries := r.saved(), 0; r.saved() == before; tries++ {
		if tries == 200 {
			r.t.Fatal("nothing is cleared")
		}
		r.call("read", 10, 4000)
	}
}

func (r *rig) transcriptText() string {
	r.t.Helper()
	data, err := os.ReadFile(r.transcript.file())
	if err != nil {
		r.t.Fatal(err)
	}
	return string(data)
}

func TestClearingKeepsWhatTheModelNeeds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, nil)
		r.provider.thinks = true
		request := words("Please", 2000)
		r.prompt(request)
		r.call("write", 1000, 10)   // c1
		r.call("plan", 500, 10)     // c2
		r.call("plan", 500, 10)     // c3
		r.call("ask_user", 10, 500) // c4
		ended := r.start("shell", 500)
		r.journal.Record(session.Yielded{Call: ended})
		running := r.start("shell", 500)
		r.journal.Record(session.Yielded{Call: running})
		r.finish(ended, 500)
		r.readUntilShortened()

		expect(t, "the request", r.last().body, request, r.transcript.file(), `"path":"c1.txt"`, "!argument-of-c1 ", "!argument-of-c2 ", "argument-of-c3 ", "result-of-c4 ",
			"!result-of-"+ended+" ", "[Cleared to save space: call "+ended+"]", "argument-of-"+running+" ", "!signed")
		for n := r.calls - 5; n < r.calls; n++ { // 20,000 tokens
			expect(t, "the request", r.last().body, fmt.Sprintf("result-of-c%d ", n))
		}
		expect(t, "the request", r.last().body, fmt.Sprintf("!result-of-c%d ", r.calls-7))
		expect(t, "the transcript", r.transcriptText(), request, words("argument-of-c1", 1000), words("result-of-"+ended, 500), "=== result of call c7 ===")
	})
}

func TestWhatIsClearedStaysInTheCache(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, nil)
		r.prompt(words("Please", 10_000))
		r.readUntilShortened()
		r.call("read", 10, 4000)
		if request := r.last(); request.write > 5000 {
			t.Errorf("the request after a clearing writes %d tokens", request.write)
		}
		r.readUntilShortened()
		if request := r.last(); request.read < 13_000 {
			t.Errorf("the second clearing reads only %d tokens from the cache", request.read)
		}
	})
}

func TestAColdCacheIsAGoodTimeToClear(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, nil)
		r.prompt("Read")
		for range 4 {
			r.call("read", 10, 10_000)
		}
		r.endTurn()
		expect(t, "a warm request", r.last().body, "result-of-c1 ")
		synctest.Sleep(time.Hour)
		r.prompt("Go on")
		r.endTurn()
		expect(t, "a cold request", r.last().body, "!result-of-c1 ", "result-of-c3 ")
	})
}

func TestNothingIsClearedThatCannotBeReadAgain(t *testing.T) {
	for name, change := range map[string]func(*config.Limits, *Options){
		"keepResults is 0": func(limits *config.Limits, _ *Options) { limits.KeepResults = 0 },
		"no transcript":    func(_ *config.Limits, opts *Options) { opts.Folder = os.DevNull },
	} {
		inBubble(name, t, func(t *testing.T) {
			r := newRig(t, change)
			r.prompt("Read")
			for range 6 {
				r.call("read", 10, 10_000)
			}
			r.endTurn()
			synctest.Sleep(time.Hour)
			r.prompt("Go on")
			r.endTurn()
			expect(t, "the request", r.last().body, "result-of-c1 ", "!transcript")
		})
	}
}

func TestWithoutATranscriptASummaryMakesTheRoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const most = 60_000
		r := newRig(t, func(limits *config.Limits, opts *Options) { limits.CompactAt, opts.Folder = most, os.DevNull })
		r.prompt("Read")
		for range 12 {
			r.call("read", 10, 10_000)
			if request := r.last(); request.input+request.read+request.write > most {
				t.Fatalf("request %d has %d tokens", r.calls, request.input+request.read+request.write)
			}
		}
	})
}

func TestTheTranscriptIsTextWhateverAMessageHolds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, nil)
		r.prompt("one\x00two")
		r.readUntilShortened()
		expect(t, "the transcript", r.transcriptText(), "one␀two", "!\x00")
	})
}

func TestACutSummaryIsMadeAgainFromAnExcerpt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRigWith(t, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
			body, _ := io.ReadAll(req.Body)
			if bytes.Contains(body, []byte("Write a summary")) && bytes.Contains(body, []byte(`"tools"`)) {
				fmt.Fprint(w, "data: {\"choices\":[{\"delta\":{\"content\":\"So\"},\"finish_reason\":\"length\"}]}\n\n")
			}
			sendReply(w)
		}), func(s *config.Settings, _ *Options) { useChatModel(s, config.OpenAICompat) })
		r.converse(2)
		if err := r.Compact(t.Context(), "", offerTools); err != nil {
			t.Error(err)
		}
	})
}

func TestTheTranscriptHasEachMessageOnceAndNoUndoneTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, nil)
		for _, prompt := range []string{"the first wish", "the second wish", "the third wish"} {
			r.prompt(prompt)
			r.readUntilShortened()
			r.endTurn()
			if err := r.Compact(t.Context(), "", offerTools); err != nil {
				t.Fatal(err)
			}
		}
		appended := r.transcriptText()
		r.transcript.discard()
		r.prompt("the fourth wish")
		r.endTurn()
		if restored := r.transcriptText(); restored != appended || strings.Count(appended, "result-of-") != r.calls {
			t.Errorf("%d calls have %d results, and %d once restored", r.calls, strings.Count(appended, "result-of-"), strings.Count(restored, "result-of-"))
		}
		r.journal.Record(session.Undo{Turns: 2})
		r.prompt("another wish")
		r.endTurn()
		expect(t, "the transcript", r.transcriptText(), "the first wish", "the second wish", "!the third wish")
	})
}

func TestASummaryReadsFromTheCacheAndKeepsTheUsersWords(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, nil)
		rule, paste := words("Never touch the schema", 300), words("A pasted log", 30_000)
		for _, prompt := range []string{paste, rule, "Go on"} {
			r.prompt(prompt)
			r.journal.Record(session.Plan{Entries: []session.PlanEntry{{Content: "Move the handlers", Status: "pending"}}})
			r.endTurn()
			if err := r.Compact(t.Context(), "", offerTools); err != nil {
				t.Fatal(err)
			}
			if request := r.last(); request.kind != summaryRequest || request.write > 0 || request.input > 300 {
				t.Errorf("the summary's request writes %d tokens, and has %d others that are not in the cache", request.write, request.input)
			}
		}
		r.prompt("And now?")
		r.endTurn()
		expect(t, "the request", r.last().body, rule, "Go on", "(pending) Move the handlers", "!A pasted log", r.transcript.file())
		expect(t, "the transcript", r.transcriptText(), paste)
	})
}

func TestASummaryKeepsALongRequestWholeOrSaysThatItIsCut(t *testing.T) {
	for tokens, phrases := range map[int][]string{
		15_000: {"the middle", "!is cut out"},
		40_000: {"!the middle", "is cut out"},
	} {
		inBubble(fmt.Sprint(tokens), t, func(t *testing.T) {
			r := newRig(t, func(limits *config.Limits, _ *Options) { limits.KeepResults, limits.CompactAt = 0, 100_000 })
			r.prompt(words("Build this", tokens/2) + words("the middle", tokens/2))
			for len(r.provider.requestsOf(summaryRequest)) == 0 && r.calls < 50 {
				r.call("read", 10, 5000)
			}
			expect(t, "the request", r.last().body, append(phrases, "summed up", "!have not read")...)
		})
	}
}

func TestTheModelIsToldOfResultsThatItHasNotRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, nil)
		r.prompt("Read")
		id := r.call("read", 10, 1_000_000)
		r.endTurn()
		expect(t, "the request", r.last().body, "You have not read the results of your last calls")
		expect(t, "the transcript", r.transcriptText(), "result-of-"+id)
	})
}

func TestAFailedSummaryIsNotPaidForAtEachStep(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var tries atomic.Int32
		r := newRigWith(t, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
			if body, _ := io.ReadAll(req.Body); bytes.Contains(body, []byte("Write a summary")) {
				tries.Add(1)
				fmt.Fprint(w, "data: {\"choices\":[{\"delta\":{},\"finish_reason\":\"content_filter\"}]}\n\n")
			}
			sendReply(w)
		}), func(s *config.Settings, _ *Options) {
			useChatModel(s, config.OpenAICompat)
			s.Limits.CompactAt = 60_000
		})
		r.converse(28) // the last ten requests are too long, and grow by a half
		if n := tries.Load(); n != 2 {
			t.Errorf("%d summaries were tried, want 2", n)
		}
	})
}

func TestASummaryComesEarlyIfThatPaysAndLeavesTheNewestResults(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, nil)
		r.prompt(words("A pasted log", 25_000))
		r.endTurn()
		r.prompt("Mend it")
		for len(r.provider.requestsOf(summaryRequest)) == 0 && r.calls < 200 {
			r.call("read", 10, 2000)
		}
		expect(t, "the request", r.last().body, "summed up", "Mend it", "!A pasted log", fmt.Sprintf("result-of-c%d ", r.calls-10))
	})
}

func TestPlaceholdersDoNotPileUpForAModelWithoutAPrice(t *testing.T) {
	for steps, want := range map[int]bool{mostClearedSteps - 1: false, mostClearedSteps: true} {
		if got := (clearing{left: 30_000, steps: steps}).summaryPays(model.CacheTerms{}, 2000); got != want {
			t.Errorf("after %d steps: %v", steps, got)
		}
	}
}

func TestASummaryComesBeforeAHigherPriceUnlessTheUserHasChosenASize(t *testing.T) {
	for compactAt, wantsHigherPrice := range map[uint32]bool{config.DefaultCompactAt: false, 300_000: true} {
		inBubble(fmt.Sprint(compactAt), t, func(t *testing.T) {
			const above = 100_000
			r := newRig(t, func(limits *config.Limits, _ *Options) { limits.KeepResults, limits.CompactAt = 0, compactAt },
				config.PriceTier{Above: above, Input: 5 * inputPrice, Output: 5 * outputPrice})
			r.prompt("Read")
			for range 40 {
				r.call("read", 10, 4000)
			}
			paysMore := slices.ContainsFunc(r.provider.requestsOf(stepRequest), func(b billedRequest) bool { return b.input+b.read+b.write > above })
			if paysMore != wantsHigherPrice {
				t.Errorf("a request is above the tier: %t", paysMore)
			}
		})
	}
}
