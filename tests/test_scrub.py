import random
import string

import pytest

from timonel.util.scrub import find_secrets, holds_secret, scrub, scrub_value

FAKE = "Zx9" * 12


@pytest.mark.parametrize(
    "form",
    [
        "ghp_{}",
        'no, the password is "{}" for staging',
        "password: `{}`",
        "**Password:** {}",
        '--password "{}"',
        'STRIPE_KEY="{}"',
        "DB_PASS={}",
        "export BUILD_PASS={}",
        "SECRET_KEY_BASE={}",
        "curl -s -u admin:{} https://example.org",
        "the key is sk-ant-{}",
        "https://me:{}@example.org/x",
        "Authorization: Bearer {}",
        'password = "{}"',
        "'API_KEY': '{}'",
        "export DB_PASSWORD={}",
        "my password is {}",
        "la contraseña es {}",
        "senha: {}",
        "mysql --password {}",
        "https://example.org/?access_token={}",
        "-----BEGIN RSA PRIVATE KEY-----\n{}\n-----END RSA PRIVATE KEY-----",
        "-----BEGIN PRIVATE KEY-----\n{}",
    ],
)
def test_a_secret_is_masked_once(form):
    scrubbed = scrub(form.format(FAKE))
    assert FAKE not in scrubbed and "[secret]" in scrubbed
    assert scrub(scrubbed) == scrubbed


@pytest.mark.parametrize(
    "text",
    [
        "the password is wrong",
        "token = next_token()",
        "token = tokens[0]",
        'password = os.environ["DB_PASSWORD"]',
        "API_KEY=$API_KEY",
        'api_key_env = "JUDGE_API_KEY"',
        "https://example.org:8080/a@b",
        "task-runner-with-a-very-long-name",
        "commit 3f2a9c1d5e7b8a6f4c2d1e0b9a8f7c6d5e4b3a21",
        "max_tokens = 100000",
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert scrub(text) == text


def test_known_secrets_and_values_under_telling_keys():
    assert scrub("login with swordfish", ["swordfish", ""]) == "login with [secret]"
    assert scrub_value({"a": [{"Password": "swordfish", "n": 1}]}) == {
        "a": [{"Password": "[secret]", "n": 1}]
    }


# Each takes a password that a person would choose, and a key that a machine would draw.
WAYS = [
    'api_key: str = "{}"',
    'password: Optional[str] = "{}"',
    'api_key: SecretStr = SecretStr("{}")',
    'const apiKey: string = "{}";',
    'const API_TOKEN: &str = "{}";',
    'var dbPassword string = "{}"',
    'clientSecret := "{}"',
    'char password[] = "{}";',
    "SECRET_KEY = b'{}'",
    "'password' => '{}',",
    'config["password"] = "{}"',
    'connect(user="app", password="{}")',
    'if password == "{}":',
    'os.getenv("DB_PASSWORD", "{}")',
    "os.environ.get('API_TOKEN', default='{}')",
    'os.getenv("DB_PASSWORD") or "{}"',
    "process.env.JWT_SECRET || '{}'",
    "define('DB_PASSWORD', '{}');",
    'source.setPassword("{}");',
    'requests.get(url, auth=("admin", "{}"))',
    'smtp.login("me@example.org", "{}")',
    '{{"client_secret": "{}"}}',
    '"{{\\"password\\": \\"{}\\"}}"',
    "  POSTGRES_PASSWORD: {}",
    "- name: DB_PASSWORD\n  value: {}",
    "password = {}",
    "spring.datasource.password={}",
    "<password>{}</password>",
    '<add key="ApiKey" value="{}" />',
    "ENV API_TOKEN {}",
    "ENV DB_PASSWORD={}",
    "API_TOKEN ?= {}",
    "${{DB_PASSWORD:-{}}}",
    '$env:API_KEY = "{}"',
    "PGPASSWORD={} psql -h db",
    "CREATE USER app WITH PASSWORD '{}';",
    "CREATE USER app IDENTIFIED BY '{}';",
    "Server=db;User Id=sa;Password={};",
    "Driver=x;Uid=sa;Pwd={};",
    "postgres://app:{}@db.example.org/shop",
    "app:{}@tcp(db:3306)/shop",
    "mysql -u root -p{} shop",
    "mysqldump -p'{}' shop",
    "sshpass -p {} ssh host",
    "redis-cli -h db -a {} ping",
    "docker login -u me -p {} registry.example.org",
    "echo {} | docker login -u me --password-stdin",
    "echo '{}' | sudo -S reboot",
    "sqlcmd -S db -U sa -P {}",
    "htpasswd -bc .htpasswd admin {}",
    "openssl pkcs12 -passin pass:{}",
    "keytool -storepass {}",
    "deploy --token {}",
    "deploy --api-key={}",
    "kubectl create secret generic db --from-literal=password={}",
    "aws configure set aws_secret_access_key {}",
    "//registry.example.org/:_authToken={}",
    "machine example.org login me password {}",
    "requirepass {}",
    "curl -H 'X-Api-Key: {}' https://example.org",
    "curl -H 'Cookie: session={}' https://example.org",
    "https://example.org/?api_key={}&page=2",
    "the password is {}.",
    "The password for the staging database is {}",
    "change the password to {}",
    "a senha é {}",
]


def drawn(seed, length, alphabet=string.ascii_letters + string.digits):
    return "".join(random.Random(seed).choices(alphabet, k=length))


@pytest.mark.parametrize("way", WAYS)
def test_each_ordinary_way_to_write_a_secret(way):
    keys = [drawn(seed, 32, *alphabet) for seed in range(10) for alphabet in ([], ["0123456789abcdef"])]
    for secret in ("hunter22", "Tr0ub4dor!x", "Winter2026", *keys):
        text = way.format(secret)
        assert scrub(text).replace("session=", "") == way.format("[secret]").replace("session=", "")
        assert not holds_secret(scrub(text))


@pytest.mark.parametrize(
    "way",
    [
        'api_key: str = "{}"',
        'getenv("DB_PASSWORD", "{}")',
        "ENV API_TOKEN {}",
        "WITH PASSWORD '{}'",
        "mysql -p{}",
        "  password: {}",
        "DB_PASSWORD={}",
        "--password={}",
        'the password is "{}"',
    ],
)
def test_a_plain_word_is_a_secret_where_only_a_value_can_stand(way):
    assert scrub(way.format("swordfish")) == way.format("[secret]")


@pytest.mark.parametrize(
    "way",
    [
        "https://hooks.slack.com/services/T0000/B0000/{}",
        "https://discord.com/api/webhooks/1234567890/{}",
        "https://us.webhook.office.com/webhookb2/a@b/IncomingWebhook/{}",
        "https://hooks.zapier.com/hooks/catch/123/{}",
        "https://chat.googleapis.com/v1/spaces/A/messages?key={}",
        "https://api.telegram.org/bot123456789:{}/sendMessage",
        "https://shop.blob.core.windows.net/a?sv=1&sig={}",
        "AccountName=shop;AccountKey={}==",
        '"auth": "{}"',
        'KEY = "{}"',
        "the key is {}",
        "headers['Authorization'] = 'Basic {}'",
        *(f"{start}{{}}" for start in ("glrt-", "shpat_", "dop_v1_", "hvs.", "whsec_", "GOCSPX-", "ya29.")),
        '"-----BEGIN PRIVATE KEY-----\\n{0}\\n{0}\\nAb==\\n-----END PRIVATE KEY-----\\n"',
        "-----BEGIN RSA PRIVATE KEY-----\r\nProc-Type: 4,ENCRYPTED\r\n\r\n{0}\r\n{0}",
        "key: |\n  -----BEGIN OPENSSH PRIVATE KEY-----\n  {0}\n  {0}\n",
        "-----BEGIN PGP PRIVATE KEY BLOCK----- {0} {0} -----END PGP PRIVATE KEY BLOCK-----",
    ],
)
def test_keys_and_webhook_addresses(way):
    for seed in range(10):
        assert drawn(seed, 40) not in scrub(way.format(drawn(seed, 40)))


@pytest.mark.parametrize(
    "text",
    [
        "The token is base64-encoded",
        "The secret is 32-byte, and the password is SHA-256-hashed or argon2id.",
        "The token is RS256-signed. The API key is `OPENAI_API_KEY`. The secret is ~/.config/app2/secret.",
        "Token: OAuth2, password: required",
        "El token es base64, y la contraseña es obligatoria.",
        "A key starts with -----BEGIN RSA PRIVATE KEY----- and must not be committed.\n\nOne.\n\nTwo.",
        "Look for `-----BEGIN PRIVATE KEY-----` and `-----END PRIVATE KEY-----`.",
        "-----BEGIN PRIVATE KEY-----\nis the first line of such a file.",
        "Send it as Authorization: Bearer tokens do.",
        "Use the --token option, or --password-stdin.",
        "def login(password: str, token: Token | None = None):",
        "connect(password=password, token=self.token2, api_key=settings.api_key)",
        'fields = ("password", "username")',
        'labels = {"password": "Enter your password"}',
        'token = "identifier"',
        "sorted(rows, key=by_col2)",
        "password: ${{ secrets.DB_PASSWORD }}",
        "API_KEY=your-key-here",
        "mysql -u root -p shop",
        "docker run -p 8080:80 mysql",
        "go test ./... # PASS: TestLogin2 (0.01s)",
        "git checkout sk-add-the-login-form-to-the-shop",
        "PWD=/home/me/shop2",
    ],
)
def test_talk_about_secrets_is_left_alone(text):
    assert scrub(text) == text


def test_the_text_after_a_key_is_kept():
    text = f"Before.\n-----BEGIN PRIVATE KEY-----\n{FAKE}\n\nIt was cut short.\n\nMore."
    assert scrub(text) == "Before.\n[secret]\n\nIt was cut short.\n\nMore."


def test_where_the_secrets_are():
    text = f"One.\ntoken = 'ghp_{FAKE}'\n\nThe password is hunter22."
    found = [(text[each.start : each.end], each.line) for each in find_secrets(text)]
    assert found == [(f"ghp_{FAKE}", 2), ("hunter22", 4)]


GIVEN_TO_A_PROGRAM = [
    "mysql --password {} shop",
    "mysql -h db --password   {}",
    "mysql --password \\\n    {} shop",
    "mysqldump --password='{}' shop",
    "mysqladmin -u root password {}",
    "deploy --db-password {} --force",
    "deploy --token {}",
    "deploy --token={}",
    "deploy --auth-token '{}'",
    "deploy --api-key {}",
    "az login --service-principal --client-secret {}",
    "influx -username me -password {}",
    "gpg --batch --passphrase {} -d a.gpg",
    "keytool -list -storepass {}",
    "wget --http-password {} https://example.org",
    "plink -pw {} host",
    'run(["mysql", "--password", "{}"])',
    "redis-cli -a {} flushall",
    "redis-cli --pass {} ping",
    "redis-cli AUTH {}",
    "sshpass -p{} ssh -p 2222 host",
    "curl -u me:{} https://example.org",
    "curl -sSu me:{} https://example.org",
    "curl --proxy-user me:{} https://example.org",
    "http -a me:{} example.org",
    "skopeo inspect --creds me:{} docker://example.org/a",
    "docker login -u me -p{}",
    "helm registry login example.org -p {}",
    "twine upload -u me -p {} dist/a.whl",
    "mongosh -u me -p {}",
    "cqlsh -u me -p {}",
    "smbclient //host/share -U me%{}",
    "lftp -u me,{} example.org",
    "sqlplus scott/{}@db",
    "sqlcmd -U sa -P{}",
    "ldapwhoami -D cn=me -w {}",
    "unzip -P {} a.zip",
    "7z x -p{} a.7z",
    "ssh-keygen -t ed25519 -N {}",
    "openssl enc -aes-256-cbc -passout pass:{}",
    "openssl enc -aes-256-cbc -k {}",
    "xfreerdp /u:me /p:{} /v:host",
    "nmcli dev wifi connect home password {}",
    "rabbitmqctl add_user me {}",
    "gh secret set DEPLOY -b {}",
    "PGPASSWORD={} psql",
    "MYSQL_PWD={} mysql",
    "SSHPASS={} sshpass -e ssh host",
    "REDISCLI_AUTH={} redis-cli ping",
    "docker run -e GITHUB_TOKEN={} app",
]
STATEMENTS = [
    "the password is {}",
    "The password is {}. Try again.",
    "my wifi password is {}, thanks",
    "the password for the staging database is {}",
    "change the admin password to {}",
    "log in with user admin and password {}",
    "user: admin, password: {}",
    "la contraseña es {}",
    "a senha do banco é {}",
]


@pytest.mark.parametrize("way", GIVEN_TO_A_PROGRAM + STATEMENTS)
def test_a_password_of_plain_letters_is_masked(way):
    for password in ("swordfish", "monkey", "admin", "mypassword", "S3cr3tPw9"):
        assert scrub(way.format(password)) == way.format("[secret]")
    assert not holds_secret(way.format("[secret]"))


@pytest.mark.parametrize(
    "text",
    [
        "Never pass --password on the command line.",
        "The --token flag overrides it, and --password is ignored.",
        "usage: login [--password PASSWORD] [--token TOKEN]",
        "Usa la opción --password para entrar.",
        'add_argument("--password", "-p")',
        'add_argument("--token", help="Your token")',
        "mysql --password $DB_PASSWORD shop",
        "mysql --password -h db",
        "pg_dump --no-password shop",
        "ansible-playbook --ask-pass site.yml",
        "gh auth login --with-token < token.txt",
        "llm --max-tokens 4096 --max-token 100",
        "docker build --secret id=npm,src=.npmrc .",
        "sort --key name",
        "sshpass -e ssh -p 2222 host",
        "openssl rsa -passin env:KEY_PASSWORD",
        "zip -r site.zip public",
        "FIRST_PASS=lint BYPASS=cache make",
        "configure(DB_PASSWORD=settings.password)",
        "The password is required.",
        "the password is stored in the vault",
        "The password is too short, and the old password is empty.",
        "the password is case-sensitive",
        "Fail if the password is whitespace.",
        "set the password to null",
        "the user can reset password anytime",
        "la contraseña es incorrecta",
        "a senha é obrigatória",
    ],
)
def test_talk_about_options_and_passwords_is_left_alone(text):
    assert scrub(text) == text


@pytest.mark.parametrize(
    ("value", "scrubbed"),
    [
        (["mysql", "--password", "two words", "shop"], ["mysql", "--password", "[secret]", "shop"]),
        (["mysql", "-pswordfish", "shop"], ["mysql", "-p[secret]", "shop"]),
        (["curl", "-u", "me:swordfish", "-s"], ["curl", "-u", "me:[secret]", "-s"]),
        ({f"ghp_{FAKE}": "works"}, {"[secret]": "works"}),
        ({"nextPageToken": "CgwI2p", "token": "CgwI2p"}, {"nextPageToken": "CgwI2p", "token": "[secret]"}),
        ({"password": 12345678, "has_password": True}, {"password": "[secret]", "has_password": True}),
        ({"reset_password": "in progress", "token": ""}, {"reset_password": "in progress", "token": ""}),
    ],
)
def test_secrets_in_json(value, scrubbed):
    assert scrub_value(value) == scrubbed


OVER_SEVERAL_LINES = [
    "mysql -u root \\\n  -p{} shop",
    "curl \\\n  -u me:{} \\\n  https://example.org",
    "db:\n  password: {}\n  port: 5432",
    "Cookie: session={}",
    'he said "the password is {}"',
    '--password "{}',
    f"-----BEGIN RSA PRIVATE KEY-----\nProc-Type: 4,ENCRYPTED\n\n{FAKE}\n{{}}",
]


@pytest.mark.parametrize("seed", range(3))
def test_crlf_and_trailing_spaces_change_nothing(seed):
    chance = random.Random(seed)
    for way in WAYS + GIVEN_TO_A_PROGRAM + STATEMENTS + OVER_SEVERAL_LINES:
        for value in ("swordfish", "wrong", "hunter22", drawn(seed, 32)):
            for text in (way.format(value), f"Hello\n{way.format(value)}\nthanks, Ana"):
                lines = (line + chance.choice(["\r", " ", "  \r", "\t"]) for line in text.split("\n"))
                scrubbed = scrub("\n".join(lines))
                assert [line.rstrip() for line in scrubbed.split("\n")] == scrub(text).split("\n")
