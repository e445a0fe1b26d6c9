package redact

import (
	"strings"
	"testing"
)

// The tokens are made up, and are joined here so that no scanner takes them for real ones.
const (
	githubToken = "ghp" + "_madeUpMadeUpMadeUp0123456789"
	randomText  = "q7Zp2LxV9mKd4RtB8wNc3YhF6sJg1AeU"
)

func TestLooksSecret(t *testing.T) {
	for want, variables := range map[bool][]string{
		true: {
			"GITHUB_TOKEN=made-up", "DB_PASSWORD=1234", "MYSQL_PWD=made-up", "npm_config__auth=bWFkZTp1cA==", "SECRET_KEY_BASE=made-up",
			"AWS_SECRET_ACCESS_KEY=/" + randomText, "X=" + githubToken, "X=" + randomText, "X=5d41402abc4b2a76b9719d911017c592",
			"X=-----BEGIN RSA PRIVATE KEY-----\nmadeup\n-----END RSA PRIVATE KEY-----", "X=eyJtYWRlIjoidXAifQ.eyJtYWRlIjoidXAifQ.bWFkZXVw",
			"DATABASE_URL=postgres://me:pw@db/app", "REDIS=redis://:made-up@cache", "REMOTE=https://" + githubToken + "@example.invalid/a.git",
			"ALERTS=https://hooks.example.invalid/services/T000/B000/MadeUpMadeUpMadeUpMadeUp", "FEED=https://example.invalid/a?api_key=made-up",
			"JAVA_OPTS=-Xmx1g -Dhttp.proxyPassword=made-up", "DB=Server=db;User Id=me;Password=made-up;",
			"GIT_CONFIG_VALUE_0=Authorization: Basic bWFkZTp1cA==", "TOKEN_FILE=" + githubToken,
		},
		false: {
			"PATH=/usr/bin:/nix/store/0c7c96gikmzv87i7lv3vq5s1cmfjd6zf-go/bin", "PWD=/work", "OLDPWD=/work", "GITHUB_TOKEN=",
			"TMPDIR=/var/folders/zz/zyxvpxvq6csfxvn_n0000000000000/T/", "SSH_AUTH_SOCK=/tmp/ssh-XXXXq7Zp2L/agent.1",
			"GOOGLE_APPLICATION_CREDENTIALS=/home/me/key.json", "PASSWORD_STORE_DIR=pass", "TOKEN_URL=https://example.invalid/oauth/token",
			"X=da39a3ee5e6b4b0d3255bfef95601890afd80709", "INVOCATION_ID=5d41402abc4b2a76b9719d911017c592", "X=123e4567-e89b-12d3-a456-426614174000",
			"LS_COLORS=rs=0:di=01;34:ln=01;36:*.tar=01;31", "TOKENIZERS_PARALLELISM=false", "GIT_CONFIG_KEY_0=credential.helper",
			"npm_config_always_auth=true", "ACCESS_TOKEN_EXPIRE_MINUTES=30", "SESSION_COOKIE_NAME=sessionid", "DSN=postgres://db/app",
			"GOPROXY=https://proxy.example.invalid,direct", "REMOTE=ssh://git@example.invalid/a.git", "CC=x86_64-conda-linux-gnu-gcc-12.3.0",
			"MAIN=com.example.HelloWorldApplicationServer2", "MODEL=claude-sonnet-4-5-20250929", "URL=postgres://me:${PASSWORD}@db",
			"DBUS_SESSION_BUS_ADDRESS=unix:path=/run/user/1000/bus,guid=5d41402abc4b2a76b9719d911017c592",
		},
	} {
		for _, variable := range variables {
			if name, value, _ := strings.Cut(variable, "="); LooksSecret(name, value) != want {
				t.Errorf("LooksSecret(%s) = %v", variable, !want)
			}
		}
	}
}
