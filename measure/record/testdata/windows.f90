! One window, used through each binding of Fortran.
subroutine with_header(window, peer)
  implicit none
  include 'mpif.h'
  integer :: window, peer, error, outgoing(2)
  call MPI_Win_fence(0, window, error)
  call MPI_Put(outgoing, 2, MPI_INTEGER, peer, 0_MPI_ADDRESS_KIND, 2, MPI_INTEGER, window, error)
  call MPI_Win_fence(MPI_MODE_NOSUCCEED, window, error)
end subroutine

subroutine with_module(window, peer)
  use mpi
  implicit none
  integer :: window, peer, error, incoming(3)
  call MPI_Win_lock(MPI_LOCK_SHARED, peer, 0, window, error)
  call MPI_Get(incoming, 3, MPI_INTEGER, peer, 0_MPI_ADDRESS_KIND, 3, MPI_INTEGER, window, error)
  call MPI_Win_unlock(peer, window, error)
end subroutine

program windows
  use mpi_f08
  implicit none
  integer :: rank, exposed(8), outgoing(4)
  type(MPI_Win) :: window
  type(MPI_Request) :: request
  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call MPI_Win_create(exposed, 32_MPI_ADDRESS_KIND, 4, MPI_INFO_NULL, MPI_COMM_WORLD, window)
  call with_header(window%MPI_VAL, 1 - rank)
  call with_module(window%MPI_VAL, 1 - rank)
  call MPI_Win_lock_all(0, window)
  call MPI_Raccumulate(outgoing, 4, MPI_INTEGER, 1 - rank, 4_MPI_ADDRESS_KIND, 4, MPI_INTEGER, MPI_SUM, window, request)
  call MPI_Wait(request, MPI_STATUS_IGNORE)
  call MPI_Win_unlock_all(window)
  call MPI_Win_free(window)
  call MPI_Finalize()
end program
