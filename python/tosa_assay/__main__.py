from tosa_assay.programs import main

main()
