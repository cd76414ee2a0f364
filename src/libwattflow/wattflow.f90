! libwattflow for Fortran. Compile this file with your own compiler, and link with -lwattflow.
! wattflow.h describes each call.
module wattflow
  use, intrinsic :: iso_c_binding
  implicit none
  private
  public :: wattflow_begin, wattflow_end, wattflow_work
  public :: wattflow_window, wattflow_window_open, wattflow_window_joules

  type, bind(c) :: wattflow_window
    real(c_double) :: start_j
  end type

  abstract interface
    subroutine synchroniser(context) bind(c)
      import
      type(c_ptr), value :: context
    end subroutine
  end interface

  interface
    subroutine c_begin(name, synchronise, context) bind(c, name="wattflow_begin_synced")
      import
      character(kind=c_char), intent(in) :: name(*)
      type(c_funptr), value :: synchronise
      type(c_ptr), value :: context
    end subroutine

    subroutine c_end(name) bind(c, name="wattflow_end")
      import
      character(kind=c_char), intent(in) :: name(*)
    end subroutine

    subroutine wattflow_work(flops, bytes) bind(c)
      import
      real(c_double), value :: flops, bytes
    end subroutine

    type(wattflow_window) function wattflow_window_open() bind(c)
      import
    end function

    real(c_double) function wattflow_window_joules(window) bind(c)
      import
      type(wattflow_window), value :: window
    end function
  end interface

contains

  subroutine wattflow_begin(name, synchronise)
    character(*), intent(in) :: name
    procedure(synchroniser), optional :: synchronise
    type(c_funptr) :: callback
    callback = c_null_funptr
    if (present(synchronise)) callback = c_funloc(synchronise)
    call c_begin(trim(name) // c_null_char, callback, c_null_ptr)
  end subroutine

  subroutine wattflow_end(name)
    character(*), intent(in) :: name
    call c_end(trim(name) // c_null_char)
  end subroutine
end module
