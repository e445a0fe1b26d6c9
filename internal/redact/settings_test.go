package redact

import (
	"regexp"
	"strings"
	"testing"
)

func TestWithoutSecrets(t *testing.T) {
	// What is between « and » must go. What is between ‹ and › comes in its place.
	gone, added := regexp.MustCompile(`(?s)«.*?»`), regexp.MustCompile(`‹.*?›`)
	unmark := strings.NewReplacer("«", "", "»", "", "‹", "", "›", "").Replace
	for name, marked := range map[string]string{
		"npm": "registry=https://npm.example.invalid/\r\n//npm.example.invalid/:_authToken=«made-up»\r\nalways-auth=true\r\n" +
			"_auth = \"«bWFkZTp1cA==»\"\n; _password=«old one»\n//other/:_authToken=${NPM_TOKEN}\n",
		"yarn": "npmRegistries:\n  \"//a\":\n    npmAuthToken: «made-up»‹\"\"›\n    npmAuthIdent: '«me:made-up»'\n" +
			"    password: «|\n      made\n      up»‹\"\"›\n    npmAlwaysAuth: true\n",
		"pip":   "[global]\nindex-url = https://«me:made@up@»pypi.example.invalid/simple\nkeyring-provider = subprocess\n",
		"uv":    "[[index]]\nurl = \"https://«__token__:pw@»a.invalid/simple\"\nauthenticate = \"always\"\n",
		"go":    "GOPROXY=https://«me:made-up@»a.invalid,https://b.invalid,direct\nGOAUTH=netrc\n",
		"cargo": "[registry]\ntoken = \"«made-up»\" # mine\nglobal-credential-providers = [\"cargo:token\"]\na = { index = \"sparse+https://a/\", token = \"«b»\" }\n",
		"gradle": "mavenUser=me\nmavenPass=«made up\\\n  more»\norg.gradle.jvmargs=-Xmx1g -Dhttp.proxyPassword=«pw» -Da=b\n" +
			"signingKey=«-----BEGIN PGP PRIVATE KEY BLOCK-----\\nmadeup\\n-----END PGP PRIVATE KEY BLOCK-----»\n",
		"git": "[url \"https://«" + githubToken + "@»a.invalid/\"]\n\tinsteadOf = git@a.invalid:\n[http]\n\textraHeader = «Authorization: Basic bWFkZTp1cA==»\n" +
			"[credential]\n\thelper = \"!f() { echo password=«made-up»; }; f\"\n",
		"git without secrets": "[user]\n\tsigningKey = 3AA5C34371567BD2\n\tsigningkey = ~/.ssh/id.pub\n[credential \"https://a.invalid\"]\n" +
			"\thelper = store\n\tusername = me\n[http]\n\tcookieFile = cookies\n\textraHeader = X-Team: tools\n",
		"maven": "<settings><server><id>a</id><password>«made-up»</password><passphrase>${env.PHRASE}</passphrase>\n" +
			"<privateKey>${user.home}/.ssh/id</privateKey><name>Private-Token</name> <value>«made-up»</value></server>\n" +
			"<url>https://«me:pw@»a.invalid/</url></settings>\n",
		"direnv": "export A=1 API_KEY=«made-up» B=2\nexport TOKEN=\"$(pass show a)\"\nexport X='«" + randomText + "»'\n" +
			"export PEM=\"«-----BEGIN PRIVATE KEY-----\nmadeup\n-----END PRIVATE KEY-----»\"\nlogin «" + githubToken + "»\nlayout python\n",
	} {
		settings, want := unmark(added.ReplaceAllString(marked, "")), unmark(gone.ReplaceAllString(marked, ""))
		if got := WithoutSecrets(settings); got != want {
			t.Errorf("%s: got\n%s\nwant\n%s", name, got, want)
		}
	}
}
