# frozen_string_literal: true

RSpec.describe "Gpuarr::Linalg with a stand-in for cuSOLVER" do
  include Scripts

  let(:libraries) { %w[libcuda.so libnvrtc.so.13 libcusolver.so.12] }

  # `factored` gives the device that factors a matrix which is on the GPU.
  def run(script, **env)
    helpers = <<~RUBY
      def on_gpu(array) = Gpuarr.with_device(:cpu) { array.call.evaluate }.to_device(:cuda)
      def routine(name, a) = Gpuarr.const_get(:Native).linalg(name, a.class, a)
      def factored(*shape) = (routine(:lu, on_gpu(-> { DFloat.ones(*shape) })).first.device rescue $!.message)
    RUBY
    output_of(helpers + script, fake_cuda(libraries, **env))
  end

  it "takes only eig to the CPU where the library lacks it, and warns once" do
    script = "2.times { p Linalg.eigvals(on_gpu(-> { DFloat.ones(200, 200) })).real.max.round, factored(400, 400) }"
    expect(run(script)).to match(/\Agpuarr: solving on the CPU: .*CUDA 12.6.2 or later\n(200\n:cuda\n){2}\z/)
  end

  it "takes only that matrix to the CPU whose workspace has no size, and raises under cuda" do
    [{ FAKE_SIZING: "3" }, { FAKE_WORKSPACE: "-5" }].each do |fault|
      script = "p factored(9000, 60); ENV.delete('#{fault.keys.first}'); p factored(9000, 60)"
      expect(run(script, **fault)).to match(/\Agpuarr: solving on the CPU: .*60 is too large.*\n:cpu\n:cuda\n\z/)
      expect(run(script, GPUARR_DEVICE: "cuda", **fault)).to match(/\A".*too large for cuSOLVER.*\n:cuda\n\z/)
    end
  end

  it "shares a large batch among calls" do
    script = <<~RUBY
      a = on_gpu(-> { SFloat.new(200_001, 1, 2).seq * SFloat.eye(2) })
      p routine(:eigvalsh, a.swapaxes(1, 2)).first.to_a.flatten == [*0...400_002]
    RUBY
    expect(run(script, GPUARR_DEVICE: "cuda")).to eq "true\n"
  end

  context "with no other copy installed" do
    before { skip "cuSOLVER is installed" if installed?("libcusolver.so") }

    it "does not give CUDA 13's to a GPU that CUDA 13 dropped" do
      libraries << "libnvrtc.so.12"
      expect(run("p factored(400, 400)", FAKE_ARCHITECTURE: "7")).to match(/no longer.*sm_70.*cu12.*\n:cpu\n\z/)
      libraries << "libcusolver.so.11"
      expect(run("p factored(400, 400)", FAKE_ARCHITECTURE: "7")).to eq ":cuda\n"
    end

    it "names the library that it lacks, as the doctor does" do
      libraries.pop
      Dir.mktmpdir do |toolkit|
        FileUtils.mkdir("#{toolkit}/lib")
        needed = empty_library("#{toolkit}/libnvJitLink.so.13")
        empty_library("#{toolkit}/lib/libcusolver.so.12", needed)
        doctor = "require 'gpuarr/doctor'; Doctor.new.run"
        expect(run("p factored(400, 400)", CUDA_PATH: toolkit)).to match(/libcusolver.so.12: libnvJitLink.*\n:cpu\n\z/)
        expect(run(doctor, CUDA_PATH: toolkit, GPUARR_DEVICE: "cpu")).to match(/^cuSOLVER +does not load: .*nvJitLink/)
      end
    end
  end
end
