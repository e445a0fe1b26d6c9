module example.com/embed

go 1.27.3

require github.com/belay/belay v0.0.0

replace github.com/belay/belay => ../..
