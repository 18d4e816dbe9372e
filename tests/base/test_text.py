from hypothesis import example, given
from hypothesis import strategies as st

from hmax.base.figures import plot_text
from hmax.base.text import from_spreadsheet, spreadsheet_text, terminal_text


def test_a_terminal_obeys_nothing():
    assert terminal_text("\x1b[2J\n\u202e\udce9 茶") == r"\x1b[2J\n\u202e\udce9 茶"


def test_formulas_become_text():
    cells = ["=1+1", "@SUM(A1)", " -2", "\t=1", "007", "it's"]
    expected = ["'=1+1", "'@SUM(A1)", "' -2", r"\t=1", "007", "it's"]
    assert list(map(spreadsheet_text, cells)) == expected


@given(st.text("'=+-@ a"))
@example("'=a")
def test_cells_read_back(text):
    assert from_spreadsheet(spreadsheet_text(text)) == text


@given(st.text("$\\a_"))
@example("$\\frac$")
def test_plots_see_no_mathematics(text):
    from matplotlib.cbook import is_math_text

    assert not is_math_text(plot_text(text))
