// The kernel's macros, as functions that Rust can call. Tasks are numbered by their priority.
#include <FreeRTOS.h>
#include <task.h>

enum { STACK_WORDS = 2048, DOORBELL = configTASK_NOTIFICATION_ARRAY_ENTRIES - 1 };
_Static_assert(DOORBELL != tskDEFAULT_INDEX_TO_NOTIFY, "the doorbell needs an index of its own");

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
    vTaskNotifyGiveIndexedFromISR(tasks[priority].handle, DOORBELL, &should_switch);
    portYIELD_FROM_ISR(should_switch);
  } else {
    xTaskNotifyGiveIndexed(tasks[priority].handle, DOORBELL);
  }
}

void task_wait(TickType_t ticks) { ulTaskNotifyTakeIndexed(DOORBELL, pdTRUE, ticks); }

// What a driver does with the default index: it gives a count, and later takes what is there.
void driver_give(void) { xTaskNotifyGive(xTaskGetCurrentTaskHandle()); }

uint32_t driver_take(void) { return ulTaskNotifyTake(pdTRUE, 0); }

void vApplicationIdleHook(void) { __asm volatile("wfi"); }
