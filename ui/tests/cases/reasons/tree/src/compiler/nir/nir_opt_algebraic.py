import nir_algebraic

rules = [
    (("fpow", "x", "y"), ("fexp2", ("fmul", ("flog2", "x"), "y")), "options->wants_logarithms"),
    (("~fadd", ("fmul(is_used_once)", "x", "y"), "z"), ("ffma", "x", "y", "z")),
    (("fsub", "x", "y"), ("fadd", "x", ("fneg", "y")), "options->lacks_subtraction"),
]

print(nir_algebraic.AlgebraicPass("nir_opt_algebraic", rules).render())
