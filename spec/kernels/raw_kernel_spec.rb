# frozen_string_literal: true

require_relative "../support/sample_kernels"

RSpec.describe Gpuarr::RawKernel, :gpu do
  include SampleKernels

  def run_axpy(x, y, scale = 2, size = x.size) = axpy.call(scale, x, y, size, grid: (x.size + 127) / 128, block: 128)

  SampleKernels::VIEWS.each do |layout, view|
    it "sees #{layout} views in row-major order, and writes through them" do
      base = numbers(192, 384)
      x = view[base + 1]
      expected = base.dup.tap { view[_1].inplace + x * 2 }
      run_axpy(x, view[base])

      expect(base).to eq(expected)
    end
  end

  it "works in place on contiguous arrays" do
    x, y = Array.new(2) { numbers(50_000).evaluate }
    run_axpy(x, y)

    expect(stats_of { run_axpy(x[100..], y[100..]) }).to include(launches: 1, compiles: 0, bytes_allocated: 0)
  end

  it "leaves earlier results with the values they had, and forgets what it knew", fusion: :always do
    y = Gpuarr::SFloat[1, 2].evaluate
    earlier = [y + 1, y.dup]
    y.to_a
    run_axpy(y, y)

    expect([y, *earlier].map(&:to_a)).to eq([[3, 6], [2, 3], [1, 2]])
  end

  it "packs numbers of every size, and takes a grid of three axes and shared memory" do
    sums = Gpuarr::DFloat.new(2, 3)
    block_sums.call(-3, 2**40, true, 0.5, 65_535, sums, grid: [3, 1, 2], block: [4, 2], shared: 64)

    expect(sums.to_a).to eq([[0, 1, 2], [3, 4, 5]].map { |row| row.map { 8 * (2**40 + 65_533.5 + _1) } })
  end

  it "passes records as packed structs" do
    particles = SampleKernels::PARTICLE[[1, [0, 1], [2, 3]], [2, [5, 6], [4, 5]], [3, [7, 8], [6, 7]]]
    drift.call(particles[[2, 0]], SampleKernels::PARTICLE[[10, [0.5, 0.25], [1, 0]]][0], grid: 1, block: 2)

    expect(particles.to_a).to eq([[11, [0.5, 1.25], [3, 3]], [2, [5, 6], [4, 5]], [13, [7.5, 8.25], [7, 7]]])
  end

  it "aligns a view for a wider type" do
    x = Gpuarr::SFloat.new(6).seq
    swap_ends.call(x[1..4], grid: 1, block: 1)

    expect(x.to_a).to eq([0, 4, 2, 3, 1, 5])
    expect { swap_ends.call(x, grid: 1, block: 1) }.to raise_error(TypeError, /16 bytes.*whole elements/)
  end

  it "launches nothing on an empty grid" do
    expect(run_axpy(Gpuarr::SFloat.zeros(0), Gpuarr::SFloat.zeros(0))).to be_nil
  end

  it "refuses arguments that do not suit the parameters, and writes nothing" do
    x = Gpuarr::SFloat[1, 2]

    expect { axpy.call(2, x, x, grid: 1, block: 1) }.to raise_error(ArgumentError, /given 3, expected 4/)
    expect { run_axpy(Gpuarr::DFloat[1, 2], x) }.to raise_error(TypeError, /2 of axpy is const float\*.*DFloat/)
    expect { run_axpy(x, 5) }.to raise_error(TypeError, /parameter 3 .* cannot take 5/)
    expect { run_axpy(x, x, x) }.to raise_error(TypeError, /parameter 1 of axpy is float,/)
    expect { run_axpy(x, x, 2, 1.5) }.to raise_error(TypeError, /is int, and cannot take 1.5/)
    expect { run_axpy(x, x, 2, 2**31) }.to raise_error(RangeError, /cannot hold 2147483648/)
    expect { run_axpy(x, x.dup.freeze) }.to raise_error(RuntimeError, /frozen/)
    expect { drift.call(Gpuarr::Struct.new { int8 :a }.zeros(1), 0, grid: 1, block: 1) }
      .to raise_error(TypeError, /a type of 15 bytes.*packed into 1 bytes/)
    expect(x.to_a).to eq([1, 2])
  end

  it "asks for C linkage" do
    kernel = described_class.new("__global__ void mangled() {}", "mangled")

    expect { kernel.call(grid: 1, block: 1) }.to raise_error(Gpuarr::CompileError, /"mangled".*extern "C"/)
  end
end
