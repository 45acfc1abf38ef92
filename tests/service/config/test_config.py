import random
import tomllib
from importlib.resources import files
from pathlib import Path

import jsonschema
import pytest

from flawline.config import LineConfig, load_config
from flawline.config.reading import parse_config, restart_keys
from flawline.errors import LineError

SMALLEST = """\
[line]
name = "织机 7"
data_dir = "data"

[[cameras]]
name = "main"
driver = "replay"
path = "strips/a"
repeat = 10
line_rate_hz = 24000
mm_per_px = 0.2

[inspection]
detector = "twill.flawline"

[plc]
driver = "modbus"
listen = "127.0.0.1:5020"

[http]
listen = "127.0.0.1:9108"
"""
PATH = Path("/mill/line.toml")


def changed(old, new):
    assert old in SMALLEST
    return SMALLEST.replace(old, new)


def test_paths_start_at_the_file_and_listeners_default_to_loopback():
    config = parse_config(SMALLEST.partition("[plc]")[0], PATH)
    assert (config.line.data_dir, config.cameras[0].path) == (Path("/mill/data"), Path("/mill/strips/a"))
    assert (config.http.listen, config.network.workers, config.network.events) == ("127.0.0.1:9108", None, None)


@pytest.mark.parametrize(
    "data",
    [
        SMALLEST.replace("\n", "\r\n").encode("utf-8-sig"),
        changed('"strips/a"', r"'strips\a'").encode(),
        changed("24000", '"24000"').encode(),
        changed("repeat = 10", "\trepeat=10.0  ").encode(),
        changed('"127.0.0.1:5020"', '" 127.0.0.1:5020 "').encode(),
    ],
    ids=["Notepad", "backslash", "quoted number", "retyped", "spaces"],
)
def test_a_config_as_people_save_it_is_the_clean_one(tmp_path, data):
    (tmp_path / "line.toml").write_bytes(data)
    assert load_config(tmp_path / "line.toml") == parse_config(SMALLEST, tmp_path / "line.toml")


@pytest.mark.parametrize("encoding", ["utf-16", "gbk"])
def test_another_encoding_is_named(tmp_path, encoding):
    (tmp_path / "line.toml").write_bytes(SMALLEST.encode(encoding))
    with pytest.raises(LineError, match=r"line\.toml.*UTF-8"):
        load_config(tmp_path / "line.toml")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (changed("repeat", "repaet"), ["line 9", "cameras[0].repaet", "Did you mean 'repeat'"]),
        (changed('"replay"', '"reply"'), ["cameras[0].driver", "'replay'"]),
        (changed("[[cameras]]", "[cameras]"), ["[[cameras]]"]),
        (changed("0.2", "0,2"), ["line 11", "decimal point"]),
        (changed("0.2", "-1"), ["cameras[0].mm_per_px", "greater than 0"]),
        (changed("0.2", "nan"), ["cameras[0].mm_per_px"]),
        (changed('"main"', "“main”"), ["line 6", "straight quotes"]),
        (changed('"twill.flawline"', r'"models\twill.flawline"'), ["inspection.detector", "backslash"]),
        (changed('name = "织机 7"', ""), ["line.name", "required"]),
        (changed("127.0.0.1:9108", "9108"), ["http.listen", "host and port"]),
        (changed("127.0.0.1:9108", "0.0.0.0:9108"), ["http", "password_file"]),
        (changed("127.0.0.1:5020", "0.0.0.0:5020"), ["plc", "allow"]),
        (changed('"modbus"\nlisten = "127.0.0.1', '"opcua"\nlisten = "0.0.0.0'), ["plc", "certificate"]),
        (SMALLEST + '[network]\nworkers = "0.0.0.0:7000"', ["network", "flawline keys"]),
        (SMALLEST + '[network]\nevents = "[::]:7000"', ["network", "flawline keys"]),
        (SMALLEST + '[[cameras]]\ndriver = "simulated"', ["two have the name 'main'"]),
        (SMALLEST + "[articles.a]\nlight = { low = 5 }", ["article 'a'", "'low'"]),
        (changed("[inspection]", '[inspection]\narticle = "tweed"'), ["inspection.article", "default"]),
    ],
)
def test_a_mistake_gets_one_line_with_the_file_the_key_and_the_remedy(text, words):
    with pytest.raises(LineError) as raised:
        parse_config(text, PATH)
    message = str(raised.value)
    assert "\n" not in message and all(word in message for word in [str(PATH), *words]), message


def test_an_article_inherits_what_it_leaves_out():
    config = parse_config(SMALLEST + '[articles.fine]\nsensitivity = 2\n[[rules]]\naction = "stop"', PATH)
    fine = config.catalogue["fine"]
    assert (fine.detector, fine.sensitivity, fine.rules) == ((Path("/mill/twill.flawline"),), 2, config.rules)


def test_only_keys_that_cannot_change_live_need_a_restart():
    saved = changed("24000", "100").replace("[inspection]", "[inspection]\nsensitivity = 2\nworkers = 3")
    keys = restart_keys(parse_config(SMALLEST, PATH), parse_config(saved, PATH))
    assert keys == ["cameras[0].line_rate_hz", "inspection.workers"]


def test_the_template_and_the_smallest_config_meet_the_schema():
    for text in (SMALLEST, (files("flawline.config") / "template.toml").read_text("utf-8")):
        parse_config(text, PATH)
        jsonschema.validate(tomllib.loads(text), LineConfig.model_json_schema())


def test_mangled_configs_are_read_or_refused():
    chance, refused = random.Random(0), 0
    values = [
        "[]",
        "{}",
        '""',
        "-1",
        "1e400",
        "true",
        "[[1]]",
        '"~no-one/a"',
        '"\\u0000"',
        "2020-01-01",
        "[{a=1}]",
    ]
    for _ in range(500):
        lines = SMALLEST.splitlines()
        index = chance.randrange(len(lines))
        key = lines[index].partition("=")[0].strip("[] ")
        lines[index] = chance.choice(["", lines[index - 3], f"{key} = {chance.choice(values)}"])
        try:
            parse_config("\n".join(lines), PATH)
        except LineError:
            refused += 1
    assert 125 < refused < 500
