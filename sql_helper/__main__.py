from sql_helper.cli.main import main

main(prog_name="sql-helper")
