// Package e2e runs the scenarios in ../../testdata against the real belay program.
// A new bug costs one txtar file there, and no Go. The file goes in the folder of
// the part that it is about; the test has the name of the file alone.
//
//	go test ./test/e2e -run 'TestScenarios/task_cancel' -patience 5s
//
// A scenario is a [testscript]: commands, then any files. It starts in an empty
// project, with a scratch home whose settings name the scripted model. A line
//
//	# each: DIALECT=core,ext TRANSPORT=stdio,http
//
// runs it once for each combination of those variables. A scenario that launches
// an editor runs under ACP v1, and also under v2 if it branches on the version: with the
// conditions [v1] and [v2], or with $ACP. With BELAY_TEST_FULL=1, as in .ci/run, each
// runs under both. A line "# only v1: WHY" or "# only v2: WHY" keeps it to one. v2's
// schema is checked only under `make interop`.
//
// Whatever the commands say, a scenario fails if belay sends an invalid ACP
// message, updates a tool call after its end, gives the model a history that is
// malformed or does not extend the last one, leaves a queued reply unused, or
// has a data race.
//
// In a PATTERN, a regular expression, ^ and $ match at each line. A command that
// takes one waits until it matches; after "!" it checks that it does not match
// now. After "!", a request must be refused, and stderr holds "CODE MESSAGE DATA".
//
// The condition [NAME=value] holds in the runs with that variable.
// The condition [sandbox] holds where the system can confine commands, [namespaces]
// where it can also hide files and give them a loopback, and [fallback] where unshare
// can take that away. [landlock:N] holds from that ABI on, [pip] where python3 has pip,
// and [reftable] where git has that format.
//
// # Settings
//
//	settings [-only] FILE   add FILE to the model's settings, or use it alone; variables expand,
//	                        among them $MODEL_URL and $MODEL_KEY
//	export NAME=VALUE...    add to the environment of each belay that starts from now on
//	private                 check that only the user can read what is in $BELAY_HOME
//
// # The editor
//
//	launch [-raw|-forms]    open a window on `belay acp`, and initialize unless -raw; sets $PID
//	launch -files           the same, offering fs/*; see [testkit.Editor.InitializeWithFiles]
//	launch -zed             the same, with Zed's name and its terminals, in v1
//	launch -other           the same, in the other version of ACP
//	launch --FLAG           the same, with this flag of `belay acp`
//	unsaved FILE TEXT [N]   type TEXT, N times, in the place of that editor's buffer
//	fsfail read|write [CODE TEXT]   have it answer with this error, or no longer
//	onsave TEXT             have it add TEXT to what it writes
//	respond JSON            how a window with -forms answers elicitations; not at all at first
//	window N                go back to the Nth window
//	new [SERVER...]         open a session in the current folder; sets $SESSION
//	load, resume            come back to $SESSION, with a replay or without
//	forget                  come back to it from the current folder, and without its servers, from now on
//	close, delete           free or remove $SESSION
//	list [DIR]              print "ID DIR TITLE" for each session, then "N pages"
//	fill N                  make N sessions with one turn each
//	set OPTION VALUE        set an option, and print its value
//	prompt TEXT [FILE]      send a prompt; FILE is a JSON array of further content blocks
//	prompt -bytes N         send one of N bytes, which end in "END"
//	ends REASON             wait for the turn of $SESSION to end so; "! ends" for an error
//	                        in v2, see [testkit.Turn.Wait]
//	steer TEXT              send a steering message, and print its outcome
//	turn TEXT [FILE]        prompt, and wait for end_turn
//	cancel                  cancel the turn
//	permit once|always|project|no|open|dismiss   how to answer requests for permission; once at first
//	press PATTERN           allow the oldest open one, once it is on the last card, whose title must match
//	asked N                 wait until exactly N such requests have come
//	shows PATTERN           match the session's screen; see [testkit.Editor.Screen]
//	screen                  print it
//	showed PATTERN          match every title that its tool calls have had
//	state PATTERN           match its states in v2; see [testkit.Editor.States]
//	sent PATTERN            match belay's messages as JSON, and print the match
//	request METHOD JSON     send any request, and print its result
//	send LINE | -bytes N    send a raw line, or a request of N bytes; "! answered" reads the refusal
//
// # Files
//
//	put FILE TEXT           write TEXT, with Go's escapes
//	holds FILE TEXT         check that FILE is just that
//	appears FILE PATTERN    wait until FILE matches
//
// # The process
//
// $BELAY is the program, for testscript's own exec, which can give it a terminal.
//
//	belay ARG...            start belay without an editor; sets $PID
//	prints PATTERN          match its stderr so far
//	writes PATTERN          match its stdout so far
//	crash                   kill -9 the newest or chosen process
//	signal INT|TERM|HUP     signal it
//	hangup                  close the window's stdin
//	exits [CODE]            wait for the exit, and fill stdout and stderr
//	capture NAME PATTERN    set a variable to the pattern's first group in stdout
//
// # The host
//
// Whatever is left at a scenario's end is ended. "gone" needs Linux.
//
//	quit                    kill -9 the window's belay, its process group and its descendants
//	deaf, listen            have the window stop reading, or read on
//	hosted PATTERN          match what the host of $SESSION says that it does: working, waiting or idle
//	killhost                kill -9 that host alone
//	powercut                kill -9 every process, commands too, at one moment
//	hostgone                wait until no host is left
//	gone                    wait until no process is left
//
// # The model
//
//	reply PART...           queue one reply, of these parts:
//	                        say TEXT, think TEXT, call TOOL JSON, finish REASON, status CODE, hang,
//	                        drop, times N (repeats the text), after SECONDS (Retry-After),
//	                        intro TEXT (said before the thought)
//	unpause                 let a reply with the part "pause" end
//	improvise               say "ok" whenever no reply is queued
//	heard PATTERN           match the newest request, and print the match; see [testkit.Model.Heard]
//	drained                 wait until every queued reply has been asked for
//	aside PATTERN           match the newest request that belay made for itself
//	aside -hang             leave the next one unfinished
//	context TOKENS          refuse larger requests as an overflow
//	meter PATTERN           match the editor's usage; see [testkit.Editor.Meter]
//	newprefix               excuse the next request from extending the last
//
// # A ChatGPT plan
//
//	chatgpt start           start a stand-in for OpenAI, for each belay that starts from now on; see [logintest.OpenAI]
//	approve                 be the browser for the page that the newest belay has printed
//	chatgpt say TEXT | call TOOL JSON   queue a reply; without one it says "ok"
//	chatgpt limit SECONDS|off           reach the plan's limit, which is said to reset in so long
//	chatgpt expire|revoke   end the access tokens, or the whole log-in
//	chatgpt got PATTERN     match its log; see [logintest.OpenAI.Log]
//	chatgpt unseen          check that no token is in a request's body, on stderr, or in any file but its own
//
// # Outside the sandbox
//
//	site NAME DIR           serve DIR over HTTP, on the loopback port $NAME and the Unix socket $NAME_socket
//	redirect NAME URL       answer each request on the loopback port $NAME with a redirect to URL
//	wheel FILE MODULE       pack the Python file MODULE as version 1.0 of a package of its name
//
// # Language servers
//
// The ready entries are off. In settings, the command ["${LANGUAGE_SERVER}", -language-server, KIND]
// is a server for a made-up language; see [testkit.LanguageServerFlag].
//
// # MCP servers
//
// See [testkit.Server] for the tools. For settings files, $NAME holds a server's
// entry without its braces, and $NAME_typed the same in the shape with a "type".
//
//	server NAME core|ext|plain stdio|http [push] [discover] [mute] [curious] [poll=DURATION] [lag=DURATION] [fillers=N]
//	script NAME METHOD JSON|FILE...   set its results; see [testkit.Server.Script]
//	notify NAME METHOD         have the stdio server send a notification
//	got NAME [COUNT] PATTERN   match the server's log; see [testkit.Server.Log]
//	processes NAME N           wait until the stdio server runs N times
//	outage NAME on|off         make the HTTP server answer 503
//	job NAME task|call         wait for the next slow call, which must be of this kind; sets $TASK
//	job pick N                 go back to the Nth job
//	job report|finish|fail TEXT       move that job
//	job ask TEXT [CHOICE...]          have it ask the user
//	job visit URL                     have it send the user to a page
//	job claim STATUS                  give it a status that MCP does not have
//	job forget                        have the server deny that it exists
//	job progress DONE TOTAL TEXT      send a progress notification
//	job is STATE                      wait until it has this status
//
// [testscript]: https://pkg.go.dev/github.com/rogpeppe/go-internal/testscript
package e2e
