// The kernel's macros, as functions that Rust can call. Tasks are numbered by their priority.
#include <FreeRTOS.h>
#include <task.h>

enum { STACK_WORDS = 2048 };

static struct {
  TaskHandle_t handle;
  StaticTask_t control;
  StackType_t stack[STACK_WORDS];
} tasks[configMAX_PRIORITIES];

void task_create(UBaseType_t priority, TaskFunction_t entry) {
  configASSERT(priority < configMAX_PRIORITIES && tasks[priority].handle == NULL);
  tasks[priority].handle = xTaskCreateStatic(entry, "", STACK_WORDS, NULL, priority,
                                             tasks[priority].stack, &tasks[priority].control);
}

// For tasks and interrupt handlers alike.
void task_notify(UBaseType_t priority) {
  configASSERT(priority < configMAX_PRIORITIES);
  if (xPortIsInsideInterrupt()) {
    BaseType_t should_switch = pdFALSE;
    vTaskNotifyGiveFromISR(tasks[priority].handle, &should_switch);
    portYIELD_FROM_ISR(should_switch);
  } else {
    xTaskNotifyGive(tasks[priority].handle);
  }
}

void task_wait(void) { ulTaskNotifyTake(pdTRUE, portMAX_DELAY); }

void vApplicationIdleHook(void) { __asm volatile("wfi"); }
