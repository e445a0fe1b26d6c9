package report

import "testing"

func TestSuspects(t *testing.T) {
	for _, c := range []struct {
		check, path       string
		isTest, isInCheck bool
	}{
		{"go test ./...", "store/lock_test.go", true, false},
		{"go test ./...", "store/latest.go", false, false},
		{"go test ./...", "testdata/a.txtar", true, false},
		{"npm test", "src/cart.spec.ts", true, false},
		{"npm test", "package.json", false, true},
		{"make test", "Makefile", false, true},
		{"pytest tests/test_a.py::test_b", "tests/test_a.py", true, true},
		{"pytest", "src/contest.py", false, false},
		{"mvn verify", "src/ShopTest.java", true, false},
		{"cd web && ./check.sh", "web/check.sh", false, true},
		{`sh "my check.sh"`, "my check.sh", false, true},
		{"bats ci/*.bats", "ci/a.bats", false, true},
		{"", "main.go", false, false},
	} {
		changes := Changes{Files: []File{{Path: c.path}}}
		changes.noteSuspects(c.check)
		if f := changes.Files[0]; f.IsTest != c.isTest || f.IsInCheck != c.isInCheck {
			t.Errorf("%s under %q: a test: %v; in the check: %v", c.path, c.check, f.IsTest, f.IsInCheck)
		}
	}
}
