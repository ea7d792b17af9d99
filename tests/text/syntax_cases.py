"""Texts in each syntax. ⟦ and ⟧ go round what is not words."""

# ruff: noqa: E501

import re

# A check compares these.
FORMATS = r"""
    printf | Copied ⟦%1$s⟧ to ⟦%2$-8.3lf⟧ today
    Python | Hello ⟦%(name)s⟧ and ⟦{user.name!r:>8}⟧
    Java printf | Found ⟦%,d⟧ files on ⟦%tF⟧
    Java MessageFormat | It costs ⟦{0,number,#.##}⟧ now
    Java choice | There ⟦{0,choice,0#⟧are no files⟦|1#⟧is one file⟦|1<⟧are many⟦}⟧ here
    Go | Found ⟦%[1]d⟧ files in ⟦%[2]q⟧
    Go verbs | Cannot use ⟦%+v⟧ as ⟦%T⟧ because of ⟦%w⟧
    Go templates | Hello ⟦{{.Name}}⟧ and welcome
    Ruby | Hello ⟦%<name>s⟧ and ⟦%{other}⟧ and ⟦#{third}⟧
    Qt | Moved ⟦%L1⟧ files to ⟦%2⟧
    Qt in a row | Moved ⟦%1⟧⟦%2⟧ today
    Windows | Cannot open ⟦%1!s!⟧ now
    .NET | You owe ⟦{0,-8:C2}⟧ now
    Rust | Got ⟦{:?}⟧ instead
    ICU | ⟦{n, plural, one {⟧one cat⟦} other {⟧many cats⟦}}⟧ left
    Fluent terms | Welcome to ⟦{ -brand-name }⟧!
    Fluent functions | You have ⟦{ NUMBER($n, style: "percent") }⟧ of ⟦{ -app(case: "dat") }⟧
    Fluent selectors | ⟦{ $n ->\n  [one] ⟧One cat\n ⟦*[other] ⟧Many cats\n⟦}⟧
    i18next | See ⟦$t(menu.help, {"count": 2})⟧ or ⟦{{- name, uppercase}}⟧
    Vue | Open ⟦@:menu.home⟧ or ⟦@.lower:(menu.file)⟧ now
    Angular | You have ⟦{{ items.length + 1 | number:'1.0' }}⟧ items
    Automattic | It belongs to ⟦{{owner/}}⟧ and ⟦{{link}}⟧the team⟦{{/link}}⟧.
    Laravel | The ⟦:attribute⟧ must match ⟦:other_field⟧.
    Jinja | Hello ⟦{% if a %}⟧dear⟦{% else %}⟧old⟦{% endif %}⟧ friend
    Mustache | Hello ⟦{{{name}}}⟧, ⟦{{#bold}}⟧come in⟦{{/bold}}⟧
    ERB | Hello ⟦<%= user.name %>⟧ again
    JavaScript | You have ⟦${count + 1}⟧ items
    shell | Cannot read ⟦$file⟧ in ⟦${HOME:-/root}⟧
    Lisp | The file ⟦~A⟧ has ⟦~:D⟧ lines
    Object Pascal | Moved ⟦%1:s⟧ to ⟦%0:s⟧
    Apple | You have ⟦%#@files@⟧ in ⟦%@⟧
    Swift | Hello ⟦\(name)⟧ again
    Chrome | Hello ⟦$USER$⟧, open ⟦$1⟧
    numbers in a row | Insert the table ⟦$1⟧⟦$2⟧⟦$3⟧ here
    Drupal | The page ⟦%title⟧ was saved
    MediaWiki | See ⟦[[Help:Editing|⟧the help⟦]]⟧ for ⟦$2⟧ ⟦{{PLURAL:$1|⟧page⟦|⟧pages⟦}}⟧
    MediaWiki's emphasis | This is ⟦'''⟧very⟦'''⟧ good
    Unity | A ⟦<size=20>⟧big⟦</size>⟧ ⟦<#ff0000>⟧red⟦</color>⟧ ⟦<link="a">⟧dog⟦</link>⟧ ⟦<sprite=1>⟧ ran
    Minecraft | A ⟦§c§l⟧red⟦§r⟧ dog ⟦§2⟧is not here
    Quake | ⟦^1⟧No entry for ⟦^4⟧blue cars
    Android's templates | You have ⟦^1⟧ messages
    doubled signs | Hello ⟦%%name%%⟧, it is ⟦%d⟧ now
    fields | Hello ⟦[Name]⟧, or ⟦[first name]⟧, or ⟦[USER_NAME]⟧
    Mozilla | Welcome to ⟦&brandShortName;⟧ today
    LibreOffice | Start ⟦%PRODUCTNAME⟧ with ⟦$(ARG1)⟧ or ⟦$name$⟧ on ⟦%DATE%⟧ as ⟦#object#⟧
    LibreOffice numbers | Both ⟦#1⟧ and ⟦#2⟧ must differ
    Weblate | You have ⟦[X9X]⟧ messages.
    Markdown links | Read ⟦[⟧the letter⟦](letter.md)⟧ and ⟦[⟧the guide⟦][guide]⟧.
    Markdown images | See ⟦[⟧⟦![⟧a red dog⟦](dog.png "Dog")⟧⟦](https://example.org/a_(b))⟧ here⟦[^1]⟧
    Markdown emphasis | This is ⟦**⟧very⟦**⟧ good, ⟦_⟧not⟦_⟧ ⟦~~⟧bad⟦~~⟧ or ⟦*⟧sad⟦*⟧.
    Markdown code | Run ⟦`make <b> install`⟧ first
    reStructuredText roles | See ⟦:ref:`install`⟧, ⟦:doc:`⟧the guide⟦ <guide>`⟧ or ⟦:guilabel:`⟧Help⟦`⟧
    reStructuredText links | Read ⟦`⟧the letter⟦ <https://example.org>`_⟧ and ⟦`Other Part`_⟧ ⟦[1]_⟧
    reStructuredText literals | Use ⟦``a = b``⟧ in ⟦|project|⟧ now
    AsciiDoc | Read ⟦link:a.html[⟧the letter⟦]⟧ or ⟦<<intro,⟧the start⟦>>⟧ and press ⟦kbd:[Ctrl+C]⟧
    BBCode | This is ⟦[b]⟧very⟦[/b]⟧ ⟦[url=https://example.org]⟧good⟦[/url]⟧ ⟦[img]a.png[/img]⟧
    HTML | Read ⟦<a %(attrs)s>⟧the letter⟦</a>⟧ now
"""
# These are copied, but a translator may have reason to change them.
LITERALS = r"""
    letters | ⟦a) ⟧Close the window.
    numbers | ⟦1.2. ⟧Close the window.\n⟦(iv) ⟧Open the door.
    tasks | ⟦> - [x] ⟧Close the window.
    headings | ⟦## ⟧The window
    cells | ⟦| ⟧The window ⟦| ⟧The door ⟦|⟧
    Laravel's plurals | ⟦{0}⟧ No cats⟦|[1,*]⟧ Some cats
    Windows paths | Open ⟦C:\Users\guest\My Documents\notes.txt⟧ now
    last folders | Look in ⟦C:\Program Files (x86)⟧ and ⟦D:\temp⟧ or open ⟦notes.txt⟧
    small letters | Open ⟦C:\my old files\to do.txt⟧ or ⟦\\server\share\a.doc⟧ now
    variables | Open ⟦%APPDATA%\Acme Tools\a.ini⟧ now
    POSIX paths | Open ⟦~/Library/Application Support/a.db⟧, ⟦src/main.py⟧ and ⟦/tmp⟧ and/or more
    quoted paths | Open "⟦/home/tom/all my things⟧" now
    URLs | See ⟦https://de.example.org/wiki/Köln_(Stadt)?a=%C3%A9⟧, ⟦ssh://a.example⟧ or ⟦example.de/hilfe⟧.
    mail | Write to ⟦jörg@example.de⟧, ⟦mailto:a@example.org⟧ or ⟦@tom_k⟧ about ⟦#OpenData⟧.
    hosts | Use ⟦192.0.2.1:8080⟧, ⟦2001:db8::1⟧ or ⟦git@example.org:a/b.git⟧ now
    telephones | Call ⟦+44 20 7946 0958⟧, ⟦(555) 123-4567⟧, ⟦1-800-555-0199⟧ or ⟦020 7946 0958⟧ now
    relative paths | Look in ⟦src/main/java⟧ or ⟦docs/api/⟧ now
    companies | Ask ⟦AT&T⟧, ⟦H&M⟧, ⟦YouTube⟧, ⟦eBay⟧ or ⟦Disney+⟧ now
    languages | Use ⟦getUserName⟧ or ⟦theme.inherit⟧ in ⟦C++⟧, ⟦C#⟧ or ⟦.NET⟧ now
    shortcuts | Press ⟦Ctrl+S⟧, ⟦Alt + F4⟧, ⟦Ctrl+Shift+Page Up⟧, ⟦Cmd-Q⟧ or ⟦F5⟧.
    letters and digits | Put ⟦A4⟧ paper on ⟦12B⟧ for ⟦H1N1⟧ in ⟦v1.2⟧.
    numbers with signs | He is ⟦5'11"⟧ and ate ⟦3/4⟧ of ⟦5+⟧ cakes, not ⟦<5⟧ or ⟦>5⟧.
    other fields | Come to ⟦[City]⟧ on ⟦[date]⟧
    italics or quotes | This is ⟦''⟧very⟦''⟧ good
    escaped tags | This is ⟦&lt;strong&gt;⟧ very good
    hashes | Use ⟦a8a16ce⟧ or ⟦123e4567-e89b-12d3-a456-426614174000⟧ now
    random letters | The key is ⟦qwrtzpsdfghjklxcvbnmqwrtaz⟧.
    code | Set ⟦max_size⟧ with ⟦--all⟧, ⟦os.path.join()⟧ or ⟦__init__⟧ now
    entities | A ⟦&#160;⟧ gap and ⟦&#x27;⟧ a mark
    keys | Heading ro⟦_⟧ws:
    keys in capitals | HT⟦_⟧ML Source
    keys on an article | Save ⟦~⟧a Copy
"""
PROSE = """
    Tom & Mary like rock&roll, and paid $5, or $1 million, for 100% of it.
    We are the best team [sic], he said (twice): see you at 10:30.
    It is 2*3*4, or 2 * 3, and f**k that s**t.
    Liebe Lehrer*innen und Schüler*innen, am 3. Mai sind es 20%ige Zinsen.
    1. Januar ist frei, z. B. hier und/oder dort.
    He/she drove 5 km/h on 3/4/2020, i.e. slowly...and so on.
    Das Rindfleischetikettierungsüberwachungsaufgabenübertragungsgesetz gilt der Fortschrittsgesellschaft.
    The COVID-19 studies [1][2] cost 50 % de plus.
    McDonald told the LehrerInnen [Laughter] that 5 kWh cost £5M, and 1,000+ came.
    Nach §5a und § 12 ist x^2 + 10^3 egal, the Alt-Right said in 2019-2020.
    You can cut/copy/paste rows[name], all 12'' of them.
    Prices marked * or ** are final.
    その価格は5%上がった：本当です。
"""


def cases(table):
    """Map each name to its text, and to the pieces of it that are not words."""

    # ruff: noqa: E501
    rows = (line.strip().split(" | ", 1) for line in table.strip().split("\n"))
    marked = {name: re.sub(r"\\n(?!otes)", "\n", text) for name, text in rows}
    return {
        name: (re.sub("[⟦⟧]", "", text), re.findall("⟦(.*?)⟧", text, re.DOTALL))
        for name, text in marked.items()
    }
