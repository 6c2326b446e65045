! The two older bindings of Fortran. Each call is made twice from two lines, which must stay two sites.
subroutine with_header(peer)
  implicit none
  include 'mpif.h'
  integer :: peer, error, requests(2), outgoing(3), incoming(3), step
  do step = 1, 2
    call MPI_Irecv(incoming, 3, MPI_INTEGER, peer, 1, MPI_COMM_WORLD, requests(1), error)
    call MPI_Isend(outgoing, 2, MPI_INTEGER, peer, 1, MPI_COMM_WORLD, requests(2), error)
    call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, error)
  end do
end subroutine

program bindings
  use mpi
  implicit none
  integer :: rank, error, step
  double precision :: total(4)
  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call with_header(1 - rank)
  total = 0
  do step = 1, 2
    call MPI_Allreduce(MPI_IN_PLACE, total, 4, MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD, error)
    call MPI_Allreduce(MPI_IN_PLACE, total, 1, MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD, error)
  end do
  call MPI_Finalize(error)
end program
