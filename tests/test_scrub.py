import pytest

from timonel.util.scrub import scrub, scrub_value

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
