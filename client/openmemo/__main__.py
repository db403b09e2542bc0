from openmemo.cli import main

main(prog_name="openmemo")
