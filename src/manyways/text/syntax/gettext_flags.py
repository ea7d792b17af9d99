"""The formats that gettext's flags name. A flag says exactly what is a directive, with no doubt."""

from typing import NamedTuple

# The parts of a printf conversion, for these formats and for text that names no format.
C_WIDTH = r"(?:\d{1,4}+|\*(?:\d\d?\$)?)?(?:\.(?:\*(?:\d\d?\$)?|\d{0,4}+))?"
C_LENGTH = r"(?:(?:hh|ll|I64|wf?\d\d?|[hlLqjzZt])(?=[diouxXeEfFgGaAcsn]))?"


class FormatFlag(NamedTuple):
    directive: str
    doubled: str = ""  # characters that stand for themselves only when written twice
    unnamed: str = "(?!)"  # how a directive starts that takes the next argument
    numbering: str = ""  # how such a directive is given a number, where it can be
    takes_all: bool = False  # even a singular must use every argument

    def numbered(self, directive: str, number: int) -> str:
        """Make a directive take the argument of this number, counting from 1."""
        body, conversion = directive[1:-1], directive[-1]
        return self.numbering.format(
            number=number, index=number - 1, body=body, conversion=conversion
        )


def _printf(
    conversion: str, flags: str = "-+ #0'I", unnamed: str = "", *, more: str = ""
) -> FormatFlag:
    return FormatFlag(
        rf"{more}%(?:\d+\$)?[{flags}]*{C_WIDTH}(?:{conversion})",
        doubled="%",
        unnamed=rf"%(?!\d+\$){unnamed}",
        numbering="%{number}${body}{conversion}",
    )


_LETTER = "[A-Za-z]"
_C = _printf(rf"<PRI\w+>|{C_LENGTH}[A-Za-z@]", unnamed="(?!m$)")
_PLAIN = _printf(_LETTER)
_BRACES = FormatFlag(r"\{(?:[^{}]|\{[^{}]*\})*\}", doubled="{}", unnamed=r"\{[:!}]")
_LISP = FormatFlag(r"~(?:[-+\d,#:@vV]|'.)*(?:/[^/\s]+/|\n\s*|.)", doubled="~", unnamed="~[^%&\n]")
_NUMBER = FormatFlag(r"%[1-9]\d?")
_GO_INDEX = r"(?:\[\d+\])?"

FORMATS = {
    **dict.fromkeys(("c", "objc"), _C),
    **dict.fromkeys(("awk", "javascript", "elisp", "librep", "sh-printf"), _PLAIN),
    **dict.fromkeys(("lua", "modula2"), _PLAIN._replace(numbering="")),
    **dict.fromkeys(("python-brace", "csharp", "c++", "rust"), _BRACES),
    **dict.fromkeys(("lisp", "scheme"), _LISP),
    **dict.fromkeys(("kde", "kde-kuit"), _NUMBER),
    **dict.fromkeys(("ycp", "smalltalk"), FormatFlag("%[1-9]", doubled="%")),
    "tcl": _printf(f"{C_LENGTH}{_LETTER}"),
    "perl": _printf(rf"(?:\*?v\d*(?=[a-zX]))?{C_LENGTH}(?:V(?=[a-z]))?{_LETTER}"),
    "php": _printf(f"l?{_LETTER}", more=rf"%(?:\d+\$)?[-+ 0]*'.[-+ 0]*{C_WIDTH}{_LETTER}|"),
    "java-printf": _printf(f"[tT]?{_LETTER}", "-+ #0,(<", unnamed="(?!n$)"),
    "gcc-internal": _printf(
        rf"q?[+#]?(?:ll?|w|[zt](?=[diuox]))?{_LETTER}", "q+#", "(?![<>'mR]$)", more="%[<>']|"
    ),
    "gfc-internal": _printf(f"l?{_LETTER}", unnamed="(?!C$)"),
    "ocaml": _printf(r"[lnL](?=[diuxXo]).|[A-Za-z!@,]|[{(].{0,80}?%[})]", unnamed="(?![!@,])"),
    "d": _printf(
        rf"(?:,(?:\d+|\*)?\??)?{_LETTER}",
        "-+ #0=",
        more=r"%(?:\d+\$)?-?\(.{0,80}?%\)|%\d+:\d*\$[a-z]|",
    ),
    "boost": _printf(
        f"{C_LENGTH}{_LETTER}", "-+ #0'_=", r"(?!\d+%|\|\d+\$)", more=r"%\d+%|%\|[^|]*\||"
    )._replace(numbering=""),
    "python": FormatFlag(
        rf"%(?:\([^)]*\))?[-+ #0]*{C_WIDTH}(?:[hlL](?=[A-Za-z]))?{_LETTER}",
        doubled="%",
        unnamed=r"%(?!\()",
        takes_all=True,
    ),
    "ruby": _printf(
        rf"\{{\w+\}}|(?:<\w+>[-+ #0]*{C_WIDTH})?{_LETTER}", unnamed="(?!.*[<{])"
    )._replace(takes_all=True),
    "go": FormatFlag(
        rf"%[-+ #0]*(?:{_GO_INDEX}\*|\d*)(?:\.(?:{_GO_INDEX}\*|\d*))?{_GO_INDEX}{_LETTER}",
        doubled="%",
        unnamed=r"%(?!.*\[)",
        numbering="%{body}[{number}]{conversion}",
    ),
    "object-pascal": FormatFlag(
        rf"%(?:(?:\d*|\*):)?-?{C_WIDTH}{_LETTER}",
        doubled="%",
        unnamed=r"%(?!\d*:)",
        numbering="%{index}:{body}{conversion}",
    ),
    "qt": FormatFlag(r"%L?\d\d?", takes_all=True),
    "qt-plural": FormatFlag(r"%L?n"),
    # A choice has words in it, and is left to be read as any plural is.
    "java": FormatFlag(r"'[{}][^']*'|\{(?!\d+,\s*choice)[^{}]*\}", doubled="'"),
    "perl-brace": FormatFlag(r"\{\w+\}"),
    "sh": FormatFlag(r"\$(?:\{\w+\}|[A-Za-z_]\w*)"),
}
