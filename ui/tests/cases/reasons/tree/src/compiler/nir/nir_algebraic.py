# This tree stands in for Mesa's. Its rules are made up for the tests.
AlgebraicPass = None
