"""Prints the man page or a shell's completion, made from the command's own help.

usage: manual.py COMMAND man|bash|zsh
"""

import json
import re
import shlex
import subprocess
import sys
from dataclasses import dataclass

OPTION = re.compile(r"^  (?:(-\w), |    )(--[\w-]+)(?: (\S+))? +(\S.*)$", re.MULTILINE)
ENVIRONMENT = {
    "PIXFUSE_DEVICE": "The device, when --device is not given.",
    "PIXFUSE_CACHE, PIXFUSE_CACHE_MB": "The folder of compiled kernels, and its size limit.",
    "PIXFUSE_NVRTC": "The path of libnvrtc, if it is not found by itself.",
    "PIXFUSE_CC, PIXFUSE_CXX, PIXFUSE_NVCC": "The compilers for your own filters and kernels.",
}
DEVICES = "auto cpu cuda cuda:all"


@dataclass
class Option:
    letter: str
    name: str
    value: str
    help: str

    @property
    def spellings(self) -> list[str]:
        return [spelling for spelling in (self.letter, self.name) if spelling]


@dataclass
class Command:
    name: str
    usage: str
    summary: str
    details: list[str]  # paragraphs; indented ones are examples
    options: list[Option]


@dataclass
class Program:
    version: str
    summary: str
    commands: list[Command]
    filters: dict[str, str]


def read_program(path: str) -> Program:
    def ask(*arguments: str) -> str:
        return subprocess.check_output([path, *arguments], text=True)

    def read_command(name: str) -> Command:
        usage, summary, *details, options = ask(name, "--help").rstrip().split("\n\n")
        listed = [Option(*found) for found in OPTION.findall(options)]
        if len(listed) != len(options.splitlines()):
            raise ValueError(f"cannot read the options of '{name}':\n{options}")
        return Command(name, usage.removeprefix("usage: ").strip(), summary, details, listed)

    summary, _, table, *_ = ask("--help").split("\n\n")
    commands = [read_command(line.split()[0]) for line in table.splitlines()]
    filters = {declared["name"]: declared["help"] for declared in json.loads(ask("filters", "--json"))}
    return Program(ask("--version").split()[1], summary, commands, filters)


def roff(text: str) -> str:
    text = text.replace("\\", "\\e").replace("-", "\\-").replace("'", "\\(aq")
    return re.sub(r"^\.", r"\\&.", text, flags=re.MULTILINE)


def tagged(tag: str, text: str) -> str:
    return f".TP\n\\fB{roff(tag)}\\fR\n{roff(text)}"


def man(program: Program) -> list[str]:
    lines = [
        f'.TH PIXFUSE 1 "" "pixfuse {program.version}"',
        ".SH NAME",
        "pixfuse \\- filter images and video on the GPU or the CPU",
    ]
    lines += [".SH SYNOPSIS", ".nf", *(roff(command.usage) for command in program.commands), ".fi"]
    lines += [".SH DESCRIPTION", roff(program.summary), ".SH COMMANDS"]
    for command in program.commands:
        lines += [f".SS {roff(command.usage)}", roff(command.summary)]
        for paragraph in command.details:
            lines += [".PP", f".EX\n{roff(paragraph)}\n.EE" if paragraph.startswith(" ") else roff(paragraph)]
        lines += [".PP", "Options: " + roff(", ".join(option.name for option in command.options)) + "."]
    options = {option.name: option for command in program.commands for option in command.options}
    lines += [
        ".SH OPTIONS",
        *(tagged(f"{', '.join(o.spellings)} {o.value}".strip(), o.help) for o in options.values()),
    ]
    lines += [
        ".SH FILTERS",
        roff(
            "A chain is stages joined by |, each name or name(value, key=value). "
            "'pixfuse filters NAME' has a filter's options."
        ),
    ]
    lines += [tagged(*item) for item in program.filters.items()]
    lines += [".SH ENVIRONMENT", *(tagged(*item) for item in ENVIRONMENT.items())]
    return [*lines, ".SH EXIT STATUS", "0 done, 1 failed, 2 wrong usage."]


def suggestions(program: Program, option: Option) -> str | None:
    """The words that an option's value may be, or None if it is a path."""
    if option.value in ("FILE", "DIR"):
        return None
    return {"--filter": " ".join(program.filters), "--device": DEVICES}.get(option.name, "")


def bash(program: Program) -> list[str]:
    def reply(words: str) -> str:
        return f'mapfile -t COMPREPLY < <(compgen -W {shlex.quote(words)} -- "$2")'

    names = " ".join(command.name for command in program.commands)
    lines = [
        "_pixfuse() {",
        "    COMPREPLY=()",
        f"    if ((COMP_CWORD == 1)); then {reply(names)}; return; fi",
        "    case $3 in",
    ]
    for option in {
        option.name: option for command in program.commands for option in command.options if option.value
    }.values():
        words = suggestions(program, option)
        action = "" if words is None else f"compopt +o default 2>/dev/null; {reply(words)}; "
        lines.append(f"    {'|'.join(option.spellings)}) {action}return ;;")
    lines += ["    esac", "    case ${COMP_WORDS[1]}:$2 in"]
    lines += [
        f"    {command.name}:-*) {reply(' '.join(option.name for option in command.options))} ;;"
        for command in program.commands
    ]
    return [
        *lines,
        f"    filters:*) {reply(' '.join(program.filters))} ;;",
        "    esac",
        "}",
        "complete -o default -F _pixfuse pixfuse",
    ]


def zsh(program: Program) -> list[str]:
    def escaped(text: str) -> str:
        return re.sub(r"([\[\]:\\])", r"\\\1", text)

    def specifications(option: Option) -> list[str]:
        words = suggestions(program, option)
        action = "_files" if words is None else f"({escaped(words)})" if words else " "
        value = f":{escaped(option.value)}:{action}" if option.value else ""
        return [shlex.quote(f"*{spelling}[{escaped(option.help)}]{value}") for spelling in option.spellings]

    described = " ".join(shlex.quote(f"{command.name}:{command.summary}") for command in program.commands)
    lines = [
        "#compdef pixfuse",
        f"local -a subcommands=({described})",
        "if ((CURRENT == 2)); then _describe command subcommands; return; fi",
    ]
    lines += ["shift words", "((CURRENT--))", "case $words[1] in"]
    for command in program.commands:
        rest = f"*:filter:({' '.join(program.filters)})" if command.name == "filters" else "*:file:_files"
        listed = " ".join(
            specification for option in command.options for specification in specifications(option)
        )
        lines.append(f"{command.name}) _arguments {listed} {shlex.quote(rest)} ;;")
    return [*lines, "esac"]


if __name__ == "__main__":
    print("\n".join({"man": man, "bash": bash, "zsh": zsh}[sys.argv[2]](read_program(sys.argv[1]))))
