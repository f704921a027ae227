"""Credentials in text, in the notations that programs print them in."""

import pytest

from kdoctor.model.redaction import hiding, redact
from kdoctor.model.secret_values import SecretValues
from tests.lab import charts, objects

# No part of a value may stay: each holds "zq" wherever it could be cut.
LEAKS = r"""
connect password=zq7,zqREST failed
password=zq;zq&zq'zq"zq
password = zq
db.password := zq
DB_PASS=zq
PGPASSWORD=zq psql
MYSQL_PWD=zq dbPass=zq REDIS_PW=zq AWS_SECRET_ACCESS_KEY=zq/zq+zq STRIPE_KEY=zq
SECRET_KEY_BASE=zq
{Password:zq Host:db}
{User:app Password:zq zq Host:db}
&{Host:db Token:zq}
{Host:db Secret:zq Port:5432}
map[password:zq user:app]
main.Config{User:"app", Password:"zq \"zq", APIKey:"zq"}
{Password:[115 zq 101] Host:db}
Config{Password:[]byte{0x73, zq}}
{Name:DB_PASSWORD Value:zq ValueFrom:nil}
EnvVar{Name:API_TOKEN,Value:zq,ValueFrom:nil,}
[{"name":"DB_PASSWORD","value":"zq"}]
{'user': 'app', 'password': 'zq zq', 'token': b'zq'}
Login(user='app', password='zq, zq')
[('password', 'zq')]
{"pass": "zq", "auth": "zq", "password": ["zq", "zq"]}
{"password"=>"zq"}
{:password => "zq"}
got "{\"db_pass\":\"zq\\\"zq\"}"
{"password": "zq, cut off here zq
CREATE ROLE app WITH PASSWORD 'zq''zq zq'
alter user app with encrypted password 'zq';
CREATE USER 'a'@'%' IDENTIFIED BY 'zq'
CREATE USER a IDENTIFIED WITH mysql_native_password BY 'zq'
ALTER USER a IDENTIFIED BY zq;
SET PASSWORD FOR 'a'@'h' = 'zq'
SET PASSWORD = PASSWORD('zq')
CREATE LOGIN a WITH PASSWORD = N'zq zq'
dial user:zq@host:5432 failed
dial app:zq@zq:zq@db.example.com:5432/shop
app:zq@db.example.com refused
dsn=app:zq@db
connect to user:Szq3@db.example.com failed
user:zq@db.shop.svc
dsn "app:zq@[::1]:5432"
Server=db;User Id=app;Password=zq zq;Encrypt=true
Driver={x};Pwd={zq;zq};
AccountName=a;AccountKey=zq/zq==;EndpointSuffix=core.windows.net
jdbc:sqlserver://db:1433;user=app;password=zq
jdbc:postgresql://db/shop?user=app&password=zq
jdbc:oracle:thin:scott/zq@db:1521:orcl
ran app --db-password zq --verbose
ran app --api-key zq --client-secret zq -storepass zq --token='zq zq'
Command '['app', '--password', 'zq']' returned 1
mysql -h db -u root -pzq shop
curl -u admin:zq host
docker login -u app -p zq
redis-cli -h cache -a zq ping
<password>zq zq</password><wsse:Password Type="text">zq</wsse:Password>
<add key="DbPassword" value="zq"/>
X-Api-Key: zq
X-Vault-Token: s.zq
Cookie: session=zq; other=zq
map[Authorization:[Bearer zq] X-Auth-Token:[zq]]
Proxy-Authorization: Basic zq==
DB_PASS: zq
password: zq
user: app, password: zq, host: db
login with password zq1234 failed
the password is zq1234.
password%3Dzq
user:zq@db.example.com
system:zq@db.example.com
me@corp.com:zq@host:5432
me@corp.com:zq@db.example.com
dial :zq@redis:6379
addr=":zq@redis"
DB_PASSWORD_PROD=zq PASSWORD_ADMIN=zq API_KEY_EU_WEST_1=zq GITHUB_TOKEN_CI=zq
db.password.prod=zq --password-admin=zq passwordAdmin=zq Passwords=[zq, zq] tokens=zq
API_KEY_FILE_SERVICE=zq VAULT_SECRET_ID=zq
DB_PASSWORD_PROD: zq
auth.dbpassword: zq
{PasswordAdmin:zq SecretKeyBase:zq AuthToken:zq SecretID:zq}
{"db_password_prod": "zq"}
[{"name":"DB_PASSWORD_PROD","value":"zq"}]
ran app --password-admin zq
ALTER USER a PASSWORD $$zq 'zq$$
ALTER USER a PASSWORD $a$zq$$zq$a$
ALTER USER a PASSWORD \'zq\'\'zq zq\'
EXECUTE 'ALTER USER a PASSWORD ''zq zq'''
ALTER USER a PASSWORD  'zq'
"ALTER USER a PASSWORD\n\t'zq'"
ALTER USER a IDENTIFIED  BY  zq
password=\'zq zq\'
bindpw=zq rootpw zq
requirepass zq
DB_PASS= zq
DB_PASS=  zq==
password=zq zq host=db
host=db password=zq zq zq sslmode=require
{"password": zq}
password: zq1 is invalid
token:zq not found
the password "zq" is missing a digit
""".strip().splitlines()

READABLE = r"""
secret "x" not found
failed to get secret: secrets "db-1" not found
failed to get secret: db-login-1
could not read secret: "db-1" not found
token expired
failed to get Secret "db-secret": not found
cannot read "token": permission denied
failed to refresh token: token expired
failed to get token: 401 Unauthorized
cannot read token: open /var/run/secrets/token: no such file or directory
failed to get password: rpc error: code = Unavailable
invalid credentials: access denied
password authentication failed for user "app"
spec.password: Required value
password: must be at least 8 characters
the --token flag is required
couldn't find key password in Secret shop/db
pull registry.example/auth:v1.2@sha256:0123456789abcdef failed
pull vault-token:1.2 and nginx:latest@sha256:0123456789abcdef
revision main@sha1:0123456789abcdef
clone git@github.com:acme/shop.git failed
User "oidc:ada@example.com" cannot list resource "secrets"
member serviceAccount:app@shop.iam.gserviceaccount.com is unknown
arn:aws:secretsmanager:eu-west-1:123456789012:secret:db-login is denied
dial tcp auth:8080: connection refused
bypass=always automountServiceAccountToken=false spin=up
{Name:data Secret:nil Token: Host:db}
toleration key=node.kubernetes.io/not-ready secretName=db-login
MountVolume.SetUp failed for volume "token" : secret "db" not found
auth: x509: certificate signed by unknown authority
auth: x509 certificate signed by unknown authority
failed to load credentials: EC2RoleRequestError no EC2 instance role found
Secret:db-login not found
the password "key" is missing
DB_PASSWORD_FILE=/run/db tokenPath=/run/x secretKeyRef=db TOKEN_TTL_SECONDS=30 --auth-mode=ldap
spec.passwordSecretRef: Required value
SecretSyncedError: vault-1
dial tcp auth-proxy:http: connection refused
cannot list secrets: Timeout1
DB_PASS= DB_USER=app
{"owner":"ada@example.com"}
clone git@github.com:acme/shop.git@v1.2 failed
""".strip().splitlines()


@pytest.mark.parametrize("text", [*LEAKS, "login:\n  password: zq zq\n  host: db"])
def test_a_credential_goes_whole(text):
    assert "zq" not in redact(text)
    assert redact(redact(text)) == redact(text)  # a snapshot is redacted again when it is read


@pytest.mark.parametrize("text", READABLE)
def test_ordinary_errors_stay(text):
    assert redact(text) == text


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("{Password:abc Host:db}", "{Password:<redacted> Host:db}"),
        ("dial app:pw@host:5432: refused", "dial app:<redacted>@host:5432: refused"),
        ("password=ab cd host=db", "password=<redacted> host=db"),
        ("password=ab failed: no host=db", "password=<redacted> failed: no host=db"),
        ("Pwd=x7;Database=shop", "Pwd=<redacted>;Database=shop"),
        ("with (password=x7,y), it failed", "with (password=<redacted>), it failed"),
        ('{"msg":"DB_PASS=x7","level":"error"}', '{"msg":"DB_PASS=<redacted>","level":"error"}'),
    ],
)
def test_what_stands_around_a_credential_stays(text, left):
    assert redact(text) == left


@pytest.mark.parametrize(
    "holder",
    [
        {"kind": "Secret", "stringData": {"uri": "postgres://app:open%2Fsesame@db/shop"}},
        {"kind": "Secret", "stringData": {"file": "[default]\nsecret_key = open/sesame"}},
        {"kind": "Secret", "stringData": {"config": '{"auths":{"r":{"password":"open/sesame"}}}'}},
        {"kind": "Secret", "stringData": {"config": '{"auth_db":{"password":"open/sesame"}}'}},
        charts.with_env(objects.pod("a"), JAVA_OPTS="-Xmx1g -Ddb.password=open/sesame"),
        {"containers": [{"args": ["--password", "open/sesame"]}]},
        {"containers": [{"args": ["--password=open/sesame", "serve", "port=80"]}]},
    ],
)
def test_a_credential_inside_a_value_is_known_by_itself(holder):
    with hiding(SecretValues([holder])):
        assert redact("tried open/sesame twice") == "tried <redacted> twice"


def test_a_short_value_counts_if_its_name_says_that_it_is_a_credential():
    pod = charts.with_env(objects.pod("a"), DB_PASS="q7z", PORT="5432", USE_AUTH="true")
    with hiding(SecretValues([pod])):
        assert redact("q7z at 5432 is true") == "<redacted> at 5432 is true"


def test_a_value_that_is_a_key_does_not_save_the_credential_after_it():
    with hiding(SecretValues([charts.with_env(objects.pod("a"), FIELD="password")])):
        assert "sesame" not in redact("password=sesame")
