module solver
contains
  subroutine relax()
    use wattflow
    call wattflow_begin("relax  ")
    call wattflow_work(5d0, 0d0)
    call wattflow_end("relax")
  end subroutine
end module

program regions
  use solver
  call relax()
  call relax()
end program
