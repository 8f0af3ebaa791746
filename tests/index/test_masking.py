import pytest
from hypothesis import given
from hypothesis import strategies as st

from sleuth.index.masking import mask

# Tokens are assembled, so that no scanner takes this file for a leak.
RANDOM = "q7Zx" * 9
HEADER = "-----BEGIN RSA PRIVATE" + " KEY-----"
FOOTER = HEADER.replace("BEGIN", "END")


@pytest.mark.parametrize(
    ("template", "secret"),
    [
        ('SECRET_KEY = "@"', "django-insecure-4%s(b#x!0m=9^w+r1z&%(k8$h2e_c5v"),
        ("connect(password='@')", "hunter2"),
        ('db_password: str = "@"', "correct horse battery"),
        ('if password == "@":', "s3same-open"),
        ('{"apiKey": "@"}', "9f8e7d6c5b4a3921"),
        ('token := "@"', "9f8e7d6c5b4a3921"),
        ("['client_secret' => '@']", "swordfish"),
        ('#define API_KEY "@"', "9f8e7d6c5b4a3921"),
        ('os.environ.get("SECRET_KEY", "@")', "9f8e7d6c5b4a3921"),
        ('AWS_SECRET_ACCESS_KEY = (\n    "@"\n)', f"{RANDOM}/+Ab"),
        ("# 価格 🙂 @", "AKIA" + "Q7ZX" * 4),
        ('login("@")', f"ghp_{RANDOM}"),
        ('Client("@")', f"sk-ant-api03-{RANDOM}"),
        ('h = "Bearer @"', RANDOM),
        ('t = "@"', f"eyJ{RANDOM}.eyJ{RANDOM}.{RANDOM}"),
    ],
)
def test_a_credential_in_code_is_masked(template, secret):
    text, problems = mask(template.replace("@", secret), is_code=True)
    assert text == template.replace("@", "[masked]")
    assert problems == ("indexed, but 1 value that looks like a credential is masked",)


@pytest.mark.parametrize(
    "template",
    [
        "db:\n  password: {}\n",
        "export DB_PASS={} # local",
        "<password>{}</password>",
        "Server=db;Password={};",
        "url = postgres://app:{}@db/shop",
    ],
)
def test_a_bare_credential_in_configuration_is_masked(template):
    assert mask(template.format("Tr0ub4dor3"), is_code=False)[0] == template.format("[masked]")


@pytest.mark.parametrize(
    "line",
    [
        'SECRET_KEY = os.environ["SECRET_KEY"]',
        "password = form.cleaned_data.value",
        'SECRET_KEY = "dev"',
        'PASSWORD_FIELD = "user_password"',
        'password = "new_password"',
        'token = "identifier"',
        '{"password": "Mot de passe"}',
        'fields = ["password", "username"]',
        'url = "?password="+typedValue+"&next="',
        'url = f"postgres://{user}:{password}@db"',
        'api_key = "${API_KEY}"',
        'cache_key = "user-1234567890"',
        'kind = "task-runner-configuration-2024"',
        f'if line == "{HEADER}": parseTheEncryptedBlock()',
    ],
)
@pytest.mark.parametrize("is_code", [True, False])
def test_ordinary_code_is_left_alone(line, is_code):
    assert mask(line, is_code=is_code) == (line, ())


@pytest.mark.parametrize("joint", ["\n", "\\n", '\\n" +\n    "'])
def test_a_private_key_in_source_loses_its_material_and_keeps_its_shape(joint):
    text = joint.join([HEADER, RANDOM + RANDOM, "Ab3=", FOOTER])
    assert mask(text, is_code=True)[0] == joint.join([HEADER, "[masked]", "[masked]", FOOTER])


PIECES = ["password", " = ", ": ", '"', "'", "\n", "\\", RANDOM, HEADER, "://a:", "@b", "é", ">"]


@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join), st.booleans())
def test_masking_keeps_every_line(text, is_code):
    assert mask(text, is_code=is_code)[0].count("\n") == text.count("\n")


@pytest.mark.parametrize(
    "line",
    [
        "'password' => 'required|min:12',",
        '<pdf-viewer [password]="pdfPassword()" />',
        '<pdf-viewer [password]="state.typedValue" />',
        '<login :password="enteredValue" />',
        '<Login Password="@Model.Password1" />',
        "const resetPassword = 'accounts/reset/:uid/confirm'",
        '"generate-password": "^1.7.10",',
        '"@types/secret": "10.2.1",',
    ],
)
def test_code_is_not_taken_for_a_credential(line):
    assert mask(line, is_code=True)[0] == mask(line, is_code=False)[0] == line


@pytest.mark.parametrize(
    "value", ["Tr0ub4dor|x9", "hunter2(x)", "wJalr/K7MDENG/bPxRf", "19.84.2001"]
)
def test_a_credential_that_resembles_code_is_masked(value):
    assert mask(f'password = "{value}"', is_code=True)[0] == 'password = "[masked]"'
