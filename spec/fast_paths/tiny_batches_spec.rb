# frozen_string_literal: true

require_relative "../support/matrices"

RSpec.describe "Batches of problems that fit in one GPU thread" do
  include Matrices

  Matrices::TYPES.product([1, 2, 3, 4]).each do |type, side|
    it "factors #{type} of side #{side} as the CPU does, and solves in every form" do
      a = random(type, 301, side, side)
      b = random(type, 301, side, 3)
      factors, pivots = la.lu_fact(a)
      wanted = on_cpu { la.lu_fact(a) }

      expect(pivots).to eq(wanted.last)
      expect_close(factors, wanted.first, type)
      { "N" => a, "T" => a.swapaxes(1, 2), "C" => adjoint(a) }.each do |trans, used|
        expect_close(product(used, la.lu_solve(factors, pivots, b, trans:)), b, type, slack: 5000)
      end
    end
  end

  it "names the matrix and the step of a zero pivot, and still completes the factors" do
    batch = Gpuarr::DFloat[[[0, 0, 2], [1, 0, 0], [0, 4, 0]], [[2, 4, 1], [1, 2, 3], [4, 8, 6]]]

    expect(la.det(batch).to_a).to eq [8, 0]
    expect(la.lu_fact(batch).first[1, false].to_a).to eq [[4, 8, 6], [0.25, 0, 1.5], [0.5, 0, -2]]
    expect { la.inv(batch) }.to raise_error(Gpuarr::Linalg::LapackError, /matrix 1 of the batch.*pivot 3/)
  end

  [Gpuarr::SFloat, Gpuarr::DFloat].product([*1..8]).each do |type, len|
    it "gives the CPU's spectra of #{type} signals of length #{len}, along any axis", :gpu do
      [[701, len], [len, 701], [9, len, 31]].zip([1, 0, 1]) do |shape, axis|
        signals = random(type, *shape)

        expect_close(Gpuarr::FFT.rfft(signals, axis:), on_cpu { Gpuarr::FFT.rfft(signals, axis:) }, type, slack: 8)
      end
    end
  end
end
