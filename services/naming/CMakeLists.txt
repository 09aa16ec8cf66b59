loka_program(loka-naming USES cluster service store)
